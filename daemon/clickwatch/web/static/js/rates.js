// The error rates so far, and the latest checks.
import { latest, read } from "./api.js";
import { binLink } from "./bin.js";
import { checkLine, itemTag, saveCheck } from "./checks.js";
import { card, el, fill, link, table } from "./dom.js";
import * as format from "./format.js";
import { GROUPS } from "./groups.js";
import { tag } from "./types.js";

const percent = (share) => (100 * share).toFixed(1);

function period({ start_us, end_us }) {
  if (start_us === null && end_us === null) return "all";
  return `${start_us === null ? "start" : format.day(start_us)} to ${end_us === null ? "end" : format.day(end_us - 1)}`;
}

function ratesCard({ station }, rates) {
  const rows = rates.map((row) => [
    itemTag(station, { ...row, automatic: row.label }),
    `${row.wrong} of ${format.number(row.checked)} ${row.kind === "quiet" ? "missed" : "wrong"}`,
    `${percent(row.rate)} % (${percent(row.rate_low)}–${percent(row.rate_high)})`,
    period(row) + (row.since_relabelled ? `; ${row.since_relabelled} since relabelled` : ""),
  ]);
  const none = el("p.soft", "None yet. Check a random sample, or quiet minutes, to measure them.");
  const heads = ["Of", "Found", "Rate (95 % interval)", "Period"];
  return card("Error rates", "From random samples alone", rows.length ? table(heads, rows) : none);
}

function checksCard(app, { latest: checks, count, missed }, takeBack) {
  const rows = checks.map((check) => {
    const item = { ...check, check, which: check.node ?? GROUPS.indexOf(check.group) };
    const back = !check.implied && item.which >= 0 && link("Take back", () => takeBack(item));
    return [binLink(check.start_us), itemTag(app.station, item), checkLine(app.station, item), back];
  });
  const added = missed.map(([us, label]) => [binLink(us), "none", ["Added ", tag(app.station, label)], null]);
  const note = count > rows.length && `The latest ${rows.length} of ${format.number(count)}`;
  const heads = ["Time, UTC", "Automatic", "Check", ""];
  return card(
    "Checks",
    note,
    rows.length + added.length ? table(heads, [...rows, ...added]) : el("p.soft", "None yet."),
  );
}

/** `onTakenBack` is called when a check has been taken back here. */
export function ratesAndChecks(app, onTakenBack) {
  const [element, cards, trouble] = [el("div.stack"), el("div.pair"), el("div.stack")];
  const fail = (error) => fill(trouble, el("p.warning", error.message));
  const takeBack = (item) => saveCheck(app.station, item, null).then(onTakenBack).then(refresh, fail);
  const show = (answer) => {
    fill(trouble);
    fill(cards, ratesCard(app, answer.rates), checksCard(app, answer, takeBack));
  };
  const refresh = latest(() => read(app.station, "checks"), show, fail);
  return { element: fill(element, trouble, cards), refresh };
}
