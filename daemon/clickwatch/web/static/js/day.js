// One day's five-minute bins, each a button that opens it.
import { openBin } from "./bin.js";
import { el } from "./dom.js";
import * as format from "./format.js";
import { colourOf, nameOf, tinted } from "./types.js";

const BIN_S = 300;
const PER_HOUR = 12;

function cell(app, { start_us, effort_s, masked_s, click_count, labels }, only) {
  const shown = labels.filter((label) => !only || label === only);
  const facts = [
    ...labels.map((label) => nameOf(app.station, label)),
    format.count(click_count, "click"),
    `listened ${format.duration(effort_s)}`,
    masked_s > 0 && `masked ${format.duration(masked_s)}`,
  ];
  const title = `${format.minute(start_us)} UTC: ${facts.filter(Boolean).join(", ")}`;
  const part = (element, seconds) => {
    element.style.flexGrow = seconds;
    return seconds >= 1 && element;
  };
  const heard = Math.max(effort_s, BIN_S / 4); // so that even a few seconds can be seen
  const masked = shown.length ? 0 : (heard * masked_s) / effort_s;
  return el(
    "button",
    { title, ariaLabel: title, onclick: () => openBin(app, start_us) },
    shown.map((label) => part(tinted("i", colourOf(app.station, label)), heard / shown.length)),
    !shown.length && [part(tinted("i", "--masked"), masked), part(tinted("i", "--silent"), heard - masked)],
    part(el("i.hatched"), BIN_S - heard),
  );
}

export function dayGrid(app, dayUs, bins, only) {
  const byStart = new Map(bins.map((bin) => [bin.start_us, bin]));
  const cells = Array.from({ length: 24 * PER_HOUR }, (_, index) => {
    const bin = byStart.get(dayUs + index * format.BIN_US);
    const label = index % PER_HOUR === 0 && el("span.soft", format.twoDigits(index / PER_HOUR));
    return [label, bin ? cell(app, bin, only) : el("span.hatched")];
  });
  return el("div.day", cells);
}
