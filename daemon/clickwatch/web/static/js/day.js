// One day's five-minute bins, each a button that opens it.
import { openBin } from "./bin.js";
import { el } from "./dom.js";
import * as format from "./format.js";
import { heardShare } from "./presence.js";
import { colourOf, groupName, nameOf, tinted } from "./types.js";

const BIN_S = 300;
const PER_HOUR = 12;

/** The colours that share the time heard in a bin, each with its share. */
function states({ station }, { effort_s, present_s, possible_s, other_s, masked_s, labels }, tint) {
  if (present_s) return tint ? [[tint, 1]] : labels.map((label) => [colourOf(station, label), 1 / labels.length]);
  if (possible_s) return [["--unknown", 1]];
  const masked = masked_s / effort_s;
  return [
    ["--masked", masked],
    [other_s ? "--other" : "--silent", 1 - masked],
  ];
}

function cell(app, bin, tint) {
  const { start_us, effort_s, masked_s, click_count, labels, groups, checked } = bin;
  const facts = [
    ...groups.map(groupName),
    ...labels.map((label) => nameOf(app.station, label)),
    format.count(click_count, "click"),
    `listened ${format.duration(effort_s)}`,
    masked_s > 0 && `masked ${format.duration(masked_s)}`,
    checked && "checked",
  ];
  const title = `${format.minute(start_us)} UTC: ${facts.filter(Boolean).join(", ")}`;
  const part = (element, seconds) => {
    element.style.flexGrow = seconds;
    return seconds >= 1 && element;
  };
  const heard = BIN_S * heardShare(effort_s / BIN_S);
  return el(
    checked ? "button.checked" : "button",
    { title, ariaLabel: title, onclick: () => openBin(start_us) },
    states(app, bin, tint).map(([colour, share]) => part(tinted("i", colour), heard * share)),
    part(el("i.hatched"), BIN_S - heard),
  );
}

/** `tint` is the colour of the type or group that is chosen, if one is. */
export function dayGrid(app, dayUs, bins, tint) {
  const byStart = new Map(bins.map((bin) => [bin.start_us, bin]));
  const cells = Array.from({ length: 24 * PER_HOUR }, (_, index) => {
    const bin = byStart.get(dayUs + index * format.BIN_US);
    const label = index % PER_HOUR === 0 && el("span.soft", format.twoDigits(index / PER_HOUR));
    return [label, bin ? cell(app, bin, tint) : el("span.hatched")];
  });
  return el("div.day", cells);
}
