// One five-minute bin, opened over the page: its evidence, and forms to correct it.
import { latest, read, storeUrl, write } from "./api.js";
import { clusterCard } from "./cluster.js";
import { card, el, emptyCard, field, fill, form, link, select, terms } from "./dom.js";
import * as format from "./format.js";
import { traceCharts } from "./trace-charts.js";
import { Trace } from "./trace.js";
import { RESERVED, nameOf } from "./types.js";

const dialog = document.getElementById("bin");
dialog.onclose = () => fill(dialog); // which also stops a clip

export const binLink = (app, us) => link(format.moment(us), () => openBin(app, us));

export function openBin(app, startUs) {
  if (!dialog.open) {
    fill(dialog, emptyCard("Reading the bin…"));
    dialog.showModal();
  }
  return load(app, startUs);
}

const load = latest(
  async (app, startUs) => ({ app, bin: await read(app.station, `bin/${startUs}`) }),
  ({ app, bin }) => dialog.open && show(app, bin),
  (error) => fill(dialog, el("div.stack", emptyCard("The bin cannot be shown", error.message), closeButton())),
);

const closeButton = () => el("button", { onclick: () => dialog.close() }, "Close");

/** With a null `automatic` label, it adds a type that was missed. */
function correctionForm(app, { start_us, node, automatic: label }, current) {
  const { station } = app;
  const labels = new Set(
    [...station.types.map((type) => type.label), ...(label ? RESERVED.keys() : ["unknown"]), label, current].filter(
      Boolean,
    ),
  );
  const options = [...labels].map((each) => [each, nameOf(station, each)]);
  const choice = select({ name: "corrected" }, label ? options : [["", "None"], ...options], current ?? "");
  const fresh = el("input", { name: "fresh", maxLength: 40, placeholder: "such as pilot-whale" });
  const fields = [field(label ? "This is" : "A type that was missed", choice), field("or a new label", fresh)];
  return form(fields, label ? "Correct" : "Save", async ({ corrected, fresh }) => {
    await write(station, "correction", { start_us, node, label, corrected: fresh.trim() || corrected || null });
    await openBin(app, start_us);
  });
}

function clusterReview(app, cluster) {
  const { start_us, clip, automatic, corrected, label } = cluster;
  const src = clip && storeUrl(app.station, `clip/${start_us}/${clip}`);
  const evidence = src ? [el("audio", { controls: true, src }), "Ten times slower"] : "No clip is stored.";
  return clusterCard(
    app.station,
    cluster,
    el("div.row.soft", evidence),
    corrected && el("p", `The automatic label, ${nameOf(app.station, automatic)}, is kept beside the correction.`),
    correctionForm(app, cluster, label),
  );
}

function binFigures(totals) {
  return terms("figures", [
    ["Listened", format.duration(totals.effort_s)],
    ["Masked", format.duration(totals.masked_s)],
    ["Clicks", format.number(totals.click_count)],
    ["Most animals", format.animals(totals.max_animals, totals.at_least)],
    ["Background", format.level(totals.noise_db, totals.level_reference)],
    ["Position", format.place(totals)],
  ]);
}

function clicksCard({ start_us, events, totals }) {
  const trace = new Trace();
  const firstUs = (event) => (event.topic === "clicks" ? event.time_us[0] : Infinity);
  for (const event of events.toSorted((one, other) => firstUs(one) - firstUs(other) || 0)) trace.take(event);
  if (!trace.times.length) {
    return card("Clicks", null, el("p.soft", totals.click_count ? "They are no longer stored." : "None."));
  }
  let span;
  const charts = traceCharts(trace, () => span, totals.level_reference, 190);
  const halfMinutes = Array.from({ length: 10 }, (_, index) => start_us + index * 30 * format.SECOND_US);
  const zoom = select(
    { ariaLabel: "Time shown" },
    [["", "All clicks"], ...halfMinutes.map((us) => [us, `30 s from ${format.second(us)}`])],
    "",
  );
  zoom.onchange = () => {
    const whole = [trace.times[0] - format.SECOND_US, trace.times.at(-1) + format.SECOND_US];
    span = zoom.value ? [Number(zoom.value), Number(zoom.value) + 30 * format.SECOND_US] : whole;
    charts.redraw();
  };
  zoom.onchange();
  return card("Clicks, coloured by train", zoom, charts);
}

function show(app, bin) {
  const { start_us, totals, added, clusters, sightings } = bin;
  const step = (text, ariaLabel, us) =>
    el("button", { ariaLabel, disabled: us === null, onclick: () => openBin(app, us) }, text);
  const title = `${format.moment(start_us)}–${format.minute(start_us + format.BIN_US)} UTC`;
  const buttons = [step("‹", "Bin before", bin.before_us), step("›", "Bin after", bin.after_us), closeButton()];
  const seen = ({ time_us, species, group_size }) =>
    el("p", `Seen at ${format.minute(time_us)}: ${species}${group_size ? `, a group of ${group_size}` : ""}.`);
  const content = totals
    ? [
        el("section.card", binFigures(totals), sightings.map(seen)),
        el(
          "div.pair",
          clusters.map((cluster) => clusterReview(app, cluster)),
        ),
        clicksCard(bin),
        el("section.card", correctionForm(app, { start_us: added.start_us, automatic: null }, added.label)),
      ]
    : emptyCard("No closed bin", "The station was not listening then, or this bin is still open.");
  fill(dialog, el("div.stack", el("div.row.spread", el("h1", title), el("div.row", buttons)), content));
}
