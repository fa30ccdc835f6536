// The live view.
import { clusterCard } from "./cluster.js";
import { card, el, emptyCard, fill, redrawn, terms } from "./dom.js";
import * as format from "./format.js";
import { headline } from "./headline.js";
import { soundCards } from "./sound.js";
import { traceCharts, trainKey } from "./trace-charts.js";
import { tracksCard } from "./tracks.js";
import { watchCard } from "./watch.js";

export const WINDOW_US = 60 * format.SECOND_US;
const COAST_US = 2.5 * format.SECOND_US; // the clock runs on this far between a quiet station's heartbeats
const FRAME_MS = 45;

function healthFacts({ status, now_us, position, effort }) {
  const known = (value, text) => value != null && text(value);
  const level = (value) => format.level(value, status.level_reference);
  // A lost input keeps its last rate, but has no channels.
  const channels = status.channels?.length ? `, ${format.count(status.channels.length, "channel")}` : "";
  return [
    ["Audio time", known(now_us, (us) => `${format.shortDay(us)} ${format.second(us)} UTC`)],
    ["Input", known(status.rate, (rate) => `${rate / 1000} kHz${channels}`)],
    ["Background", known(status.noise_db, level)],
    ["Threshold", known(status.threshold_db, level)],
    ["Delay", known(status.lag_s, (lag) => Math.abs(lag) < 3600 && `${lag.toFixed(1)} s`)],
    ["Audio dropped", known(status.dropped_s, (dropped) => (dropped ? format.duration(Math.ceil(dropped)) : "none"))],
    ["Disk free", known(status.disk, (disk) => format.bytes(disk.free_bytes))],
    ["Position", known(position, (at) => format.place(at) ?? "no fix")],
    ["Speed", known(position?.speed_kn, (speed) => `${speed} kn`)],
    ["Survey effort", known(effort, ({ on }) => (on ? "on" : "off"))],
  ];
}

export function nowView(root, app) {
  if (!app.station.live) {
    fill(root, emptyCard("No live feed", "Give the station's address too: clickwatch dashboard ENDPOINT --store DIR"));
    return {};
  }
  const top = el("section.card.headline", { ariaLive: "polite" });
  const [clicks, trains, clusters] = [el("div"), el("div.row.soft"), el("div.clusters")];
  const isCurrent = () => app.connected && !app.station.live.stale;
  const isLive = () => isCurrent() && app.station.live.listening;
  let edgeUs = 0;
  const [health, watch, tracks] = [el("div"), watchCard(app, isCurrent), tracksCard(app, () => edgeUs)];
  const [spectrogram, latest] = soundCards(app, isLive);
  const plots = card("Clicks, coloured by train", "The last minute, UTC", clicks, trains);
  const columns = el("div.now", el("div.stack", spectrogram, plots, tracks), el("div.stack", latest, watch, health));
  const body = el("div.stack", columns, clusters);
  fill(root, top, body);

  let clock = { us: null, at: 0 };
  const span = () => [edgeUs - WINDOW_US, edgeUs];
  const showHeadline = redrawn(top, ({ title, detail }) => [el("h1", title), el("p", detail)]);
  const showClicks = redrawn(clicks, ({ begun, unit }) =>
    begun ? traceCharts(app.trace, span, unit, 190, false) : el("p.empty.soft", "No audio has been heard yet."),
  );
  const showTrains = redrawn(trains, ([shown]) => clock.us !== null && trainKey(app.station, shown));
  const showClusters = redrawn(clusters, ([heard]) => heard.map((cluster) => clusterCard(app.station, cluster)));
  const showHealth = redrawn(health, ({ verdict, problems, facts }) =>
    card(
      "Station",
      verdict,
      problems.map((problem) => el("p.warning", problem)),
      terms("facts", facts),
    ),
  );

  let drawnAt = 0;
  function scroll(at) {
    if (!top.isConnected) return;
    requestAnimationFrame(scroll);
    if (at - drawnAt < FRAME_MS || clock.us === null || !isLive()) return;
    drawnAt = at;
    edgeUs = Math.max(edgeUs, clock.us + Math.min(COAST_US, 1000 * (performance.now() - clock.at)));
    clicks.firstChild.redraw();
  }
  requestAnimationFrame(scroll);

  let trace;
  let connections = 0;
  return {
    update() {
      const { live, types } = app.station;
      if (live.now_us !== clock.us) {
        const wentBack = live.now_us < edgeUs - 2 * COAST_US;
        edgeUs = wentBack ? live.now_us : Math.max(edgeUs, live.now_us);
        clock = { us: live.now_us, at: performance.now() };
      }
      if (trace !== app.trace) [trace, connections] = [app.trace, connections + 1];
      const words = headline(app.station, app);
      top.className = `card headline ${words.mood}`;
      body.classList.toggle("stale", !isCurrent());
      body.classList.toggle("stopped", !isLive());
      const stoppedAt = live.now_us ? ` at ${format.second(live.now_us)} UTC` : "";
      body.style.setProperty("--stopped", JSON.stringify(`Not live: stopped${stoppedAt}`));
      showHeadline(words);
      showClicks({ begun: clock.us !== null, unit: live.level_reference, connections });
      if (!isLive()) clicks.firstChild.redraw?.();
      showTrains([trace.trainsSince(edgeUs - WINDOW_US), types, clock.us === null]);
      showClusters([live.clusters, types, app.station.colours]);
      const problems = live.status?.problems ?? [];
      const verdict = !isCurrent() ? "Health not known" : problems.length ? "Needs attention" : "Healthy";
      showHealth({ verdict, problems, facts: live.status ? healthFacts(live) : [] });
      watch.update();
      tracks.update();
    },
  };
}
