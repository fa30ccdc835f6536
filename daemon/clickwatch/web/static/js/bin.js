// One five-minute bin, opened over the page: its evidence, and forms to check it. The address says which bin.
import { address, go, hrefWith, timeOf } from "./address.js";
import { latest, read, write } from "./api.js";
import { alternatives, checkLine, foundName, itemFacts, itemTag, saveCheck } from "./checks.js";
import { card, el, emptyCard, field, fill, form, link, redrawn, select, terms } from "./dom.js";
import { entryText } from "./entries.js";
import { evidence, itemPath, readItem } from "./evidence.js";
import * as format from "./format.js";
import { traceCharts } from "./trace-charts.js";
import { Trace } from "./trace.js";
import { nameOf, tag } from "./types.js";

const inAddress = (us) => `${format.isoDay(us)}T${format.minute(format.floorTo(us, format.BIN_US))}`;

export function binLink(us) {
  const href = () => hrefWith({ bin: inAddress(us) }); // The rest of the address may change before it is clicked.
  return el("a", { href: href(), onclick: ({ target }) => (target.href = href()) }, format.moment(us));
}

export const openBin = (us) => go({ bin: inAddress(us) });

/** The open bin: its `app` and `startUs`, and once it is read, its answer `bin` and a function to `update` it. */
let open = null;

// The heading is built once, so that its buttons keep their place and the focus from bin to bin.
const dialog = document.getElementById("bin");
const [title, body] = [el("h1"), el("div.stack")];
const steps = [
  ["‹", "Bin before", "before_us"],
  ["›", "Bin after", "after_us"],
].map(([text, ariaLabel, name]) =>
  el("button", { ariaLabel, name, onclick: () => open.bin?.[name] != null && openBin(open.bin[name]) }, text),
);
const closer = el("button", { onclick: () => dialog.close() }, "Close");
fill(dialog, el("div.stack", el("div.bin-heading", title, steps, closer), body));

dialog.onclose = () => {
  if (dialog.open) return; // It has been opened again since.
  fill(body); // which also stops a clip
  if (open) go({ bin: null });
  open = null;
};
addEventListener("hashchange", () => timeOf(address().bin) === null && close());

function close() {
  open = null;
  dialog.close();
}

export function followBin(app) {
  const startUs = timeOf(address().bin);
  if (startUs === null || startUs === open?.startUs) return;
  open = { app, startUs };
  fill(title, `${format.moment(startUs)}–${format.minute(startUs + format.BIN_US)} UTC`);
  fill(body, emptyCard("Reading the bin…"));
  if (!dialog.open) dialog.showModal();
  refreshBin();
}

/** Reads whichever bin is open by now, so a slow save cannot lead back to another. */
export const refreshBin = () => open && load(open);

const load = latest(
  async (asked) => [asked, await read(asked.app.station, `bin/${asked.startUs}`)],
  ([asked, bin]) => asked === open && show(bin),
  (error) => open?.update || fill(body, emptyCard("The bin cannot be shown", error.message)),
);

function show(bin) {
  for (const step of steps) step.ariaDisabled = String(bin[step.name] === null);
  if (!bin.totals)
    fill(body, emptyCard("No closed bin", "The station was not listening then, or this bin is still open."));
  else (open.update ??= build(open.app, bin))(bin);
  open.bin = bin;
}

/** Returns a function that brings the checks up to date, and leaves the forms as they were typed. */
function build(app, first) {
  const items = [...first.clusters, ...first.minutes];
  const cards = new Map(items.map((item) => [itemPath(item), itemCard(app, item)]));
  const [logged, missed] = [el("div.stack"), missedCard(app, first.totals.part_us)];
  const elements = (list) => list.map((item) => cards.get(itemPath(item)).element);
  fill(
    body,
    el("section.card", binFigures(first.totals), logged),
    first.minutes.length > 0 && card("Groups, minute by minute", null, elements(first.minutes)),
    elements(first.clusters),
    clicksCard(first),
    missed.element,
  );
  return (bin) => {
    const now = new Map([...bin.clusters, ...bin.minutes].map((item) => [itemPath(item), item]));
    for (const item of items) cards.get(itemPath(item)).update(now.get(itemPath(item)) ?? { ...item, check: null });
    fill(
      logged,
      bin.log.map((entry) => el("p", `${format.minute(entry.time_us)}: ${entryText(entry)}.`)),
    );
    missed.update(bin.missed);
  };
}

const freshField = () =>
  field("or a new label", el("input", { name: "fresh", maxLength: 40, placeholder: "such as pilot-whale" }));

/** A cluster is shown at once. A minute is a line, which opens. */
function itemCard({ station }, item) {
  const [heading, shown, facts, trouble] = [el("span.row"), el("div"), el("p.soft"), el("span.bad")];
  const isCluster = item.kind === "cluster";
  const save = (found) => saveCheck(station, item, found).then(refreshBin);
  const saveAtOnce = (found) =>
    save(found).then(
      () => fill(trouble),
      (error) => fill(trouble, `Not saved: ${error.message}`),
    );
  const takeBack = link("Take back", () => saveAtOnce(null));
  const choices = new Set([...alternatives(station, item), "noise", item.automatic, item.check?.found].filter(Boolean));
  const options = [...choices].map((found) => [found, foundName(station, item, found)]);
  const choice = select({ name: "found" }, options, item.check?.found ?? item.automatic);
  const correction = form([field("This is", choice), isCluster && freshField()], "Correct", ({ found, fresh }) => {
    const given = fresh?.trim() || found;
    return save(given === item.automatic ? null : given);
  });
  const buttons = el(
    "div.row",
    el("button", { onclick: () => saveAtOnce(item.automatic) }, "Confirm"),
    item.automatic !== "noise" && el("button", { onclick: () => saveAtOnce("noise") }, "Reject"),
    takeBack,
    trouble,
  );
  const loadEvidence = () =>
    readItem(station, item).then(
      (whole) => [fill(facts, itemFacts(whole)), fill(shown, evidence(station, whole))],
      (error) => fill(shown, el("p.bad", error.message)),
    );
  const parts = [facts, shown, el("div.judging", buttons, correction)];
  const element = isCluster
    ? el("section.card", heading, parts)
    : el("details.minute", el("summary", heading), el("div.stack", parts));
  if (isCluster) loadEvidence();
  else element.addEventListener("toggle", loadEvidence, { once: true });

  const showHeading = redrawn(heading, (now) => [
    isCluster ? el("h2", tag(station, now.label)) : [format.minute(now.start_us), itemTag(station, now)],
    checkLine(station, now),
    isCluster &&
      now.label !== now.automatic &&
      el("span.soft", `The automatic label, ${nameOf(station, now.automatic)}, is kept.`),
  ]);
  function update(now) {
    showHeading((item = now));
    takeBack.hidden = !now.check || now.check.implied;
  }
  return { element, update };
}

function missedCard({ station }, start_us) {
  const [list, trouble] = [el("div.row"), el("span.bad")];
  const save = (fields) => write(station, "correction", { start_us, label: null, ...fields }).then(refreshBin);
  const options = alternatives(station, { kind: "cluster" }).map((label) => [label, nameOf(station, label)]);
  const fields = [
    field("A type that was missed", select({ name: "found" }, [["", "Choose…"], ...options], "")),
    freshField(),
  ];
  const adding = form(fields, "Add", async ({ found, fresh }, element) => {
    if (!fresh.trim() && !found) throw new Error("choose a type, or give a new label");
    await save({ corrected: fresh.trim() || found });
    element.reset();
  });
  const remove = ({ start_us, label }) =>
    save({ start_us, corrected: null, removed: label }).catch((error) => fill(trouble, `Not saved: ${error.message}`));
  const update = redrawn(list, (missed) =>
    missed.map((each) =>
      el(
        "span.tag",
        tag(station, each.label),
        link("Remove", () => remove(each)),
      ),
    ),
  );
  return { element: card("Missed types", null, list, trouble, adding), update };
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
