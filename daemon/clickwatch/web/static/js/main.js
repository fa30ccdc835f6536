// The frame of the page: which station and view are shown, and keeping them current.
import { showAlarms } from "./alarm.js";
import { announceTypes } from "./alerts.js";
import { follow } from "./api.js";
import { el, emptyCard, fill, redrawn } from "./dom.js";
import { headline } from "./headline.js";
import { historyView } from "./history.js";
import { WINDOW_US, nowView } from "./now.js";
import { reviewView } from "./review.js";
import { showStationLinks } from "./station-links.js";
import { Trace } from "./trace.js";
import { TRACKS_US } from "./tracks.js";

const VIEWS = new Map([
  ["Now", nowView],
  ["History", historyView],
  ["Review", reviewView],
]);
const byId = (id) => document.getElementById(id);

/** What the views share: the chosen station, its recent clicks, and whether the server answers. */
const app = { index: 0, station: null, trace: null, connected: false, refusal: null };
let stations = [];
let traces = [];
let shown = { key: null };

function route() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const index = stations[Number(wanted.get("station"))] ? Number(wanted.get("station")) : 0;
  const usual = stations[index].live ? "Now" : "History";
  return { index, view: VIEWS.has(wanted.get("view")) ? wanted.get("view") : usual };
}

const addressOf = (view, station) => `#${new URLSearchParams({ view, station })}`;

const showViews = redrawn(byId("views"), ({ index, view }) =>
  [...VIEWS.keys()].map((name) => el("a", { href: addressOf(name, index), ariaCurrent: String(name === view) }, name)),
);

/** A view may give `update`, called with each message, and `refresh`, called when its store has changed. */
function openView(view) {
  const root = el("div.stack"); // its own, so that a late answer cannot draw over the next view
  fill(byId("view"), root);
  if (view === "Now" || app.station.store !== null) return VIEWS.get(view)(root, app);
  fill(root, emptyCard(`${view} needs the station's store`, "Start the dashboard with --store DIR as well."));
  return {};
}

function render() {
  if (!stations.length) return;
  const { index, view } = route();
  Object.assign(app, { index, station: stations[index], trace: traces[index] });
  const alarm = showAlarms(stations, app.connected);
  showViews({ index, view });
  showStationLinks(stations, app, (at) => addressOf(view, at));
  const title = alarm ? `ALARM: ${alarm}` : headline(app.station, app).title;
  document.title = `${title} · ${app.station.name} · clickwatch`;
  const key = [index, view, app.station.store, !app.station.live, document.documentElement.dataset.theme].join();
  if (key !== shown.key) shown = { key, ...openView(view) };
  shown.update?.();
  const revision = app.connected ? app.station.revision : undefined; // so a view also reloads after a lost connection
  if (app.connected && revision !== shown.revision) shown.refresh?.();
  shown.revision = revision;
}

function take(message, first) {
  stations = message.stations;
  traces = stations.map(({ live }, index) => {
    const trace = (!first && traces[index]) || new Trace();
    for (const event of live?.events ?? []) trace.take(event);
    trace.dropBefore((live?.now_us ?? 0) - 1.1 * WINDOW_US, (live?.now_us ?? 0) - TRACKS_US);
    return trace;
  });
  app.connected = byId("lost").hidden = true;
  app.refusal = null;
  announceTypes(stations);
  render();
}

function lose(refusal) {
  app.refusal = refusal;
  app.connected = byId("lost").hidden = false;
  byId("lost").textContent = refusal
    ? `The dashboard refuses this page: ${refusal}.`
    : "Connection to the dashboard lost. Trying again; the page will catch up by itself.";
  render();
}

function retheme() {
  applyTheme();
  render();
}

byId("theme").value = localStorage.getItem("theme") ?? "auto";
byId("theme").onchange = ({ target }) => {
  localStorage.setItem("theme", target.value);
  retheme();
};
matchMedia("(prefers-color-scheme: dark)").onchange = retheme;
addEventListener("hashchange", render);
follow(take, lose);
