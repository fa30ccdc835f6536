// A person's check of an item: saving it, and saying what it was.
import { write } from "./api.js";
import { el } from "./dom.js";
import * as format from "./format.js";
import { GROUPS, groupTag } from "./groups.js";
import { groupName, nameOf, tag } from "./types.js";

/** `found` is what the item really is, `noise` for no animal, or null to take the check back. */
export function saveCheck(station, { kind, start_us, which, automatic }, found, sample) {
  if (kind !== "cluster") return write(station, "check", { start_us, group: GROUPS[which], found, sample });
  const labels = { label: automatic, corrected: found ?? automatic, confirmed: found === automatic };
  return write(station, "correction", { start_us, node: which, ...labels, sample });
}

/** What else an item could be, but for noise. */
export function alternatives(station, { kind, group }) {
  if (kind === "cluster") return [...station.types.map(({ label }) => label), "unknown"];
  return kind === "detection" ? GROUPS : [group];
}

export function foundName(station, { kind }, found) {
  if (kind === "cluster") return nameOf(station, found);
  return found === "noise" ? "No animal" : groupName(found);
}

export function itemTag(station, { kind, automatic, group }) {
  if (kind === "cluster") return tag(station, automatic);
  return el("span.tag", kind === "quiet" && "Not detected:", groupTag(group));
}

export function itemFacts({ kind, click_count, modal_ici_s, certainty, reason }) {
  const facts = [
    click_count != null && format.count(click_count, kind === "quiet" ? "impulse" : "click"),
    modal_ici_s && `interval ${format.interval(modal_ici_s)}`,
    certainty != null && `certainty ${certainty.toFixed(2)}`,
    reason,
  ];
  return facts.filter(Boolean).join(" · ");
}

/** Such as "Rejected". */
export function verdictText(station, item, found) {
  if (found === item.automatic) return item.kind === "cluster" ? `Confirmed as ${nameOf(station, found)}` : "Confirmed";
  if (found === "noise") return "Rejected";
  return item.kind === "quiet" ? "Missed" : `Relabelled as ${foundName(station, item, found)}`;
}

export function checkLine(station, item) {
  const { check } = item;
  if (!check) return el("span.soft", "Not checked");
  const verdict = verdictText(station, { ...item, automatic: check.automatic }, check.found);
  const who = check.author ? ` by ${check.author}, ${format.moment(check.entered_us)} UTC` : "";
  return el(`span.verdict.${check.verdict}`, verdict, check.implied && " with its detections", who);
}
