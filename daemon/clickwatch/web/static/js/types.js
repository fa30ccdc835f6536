// How a station's click types are named and coloured. A type has one colour in every view.
import { el } from "./dom.js";

export const RESERVED = new Map([
  ["unknown", "Unknown type"],
  ["noise", "Noise"],
]);

export const GROUPS = { dolphin: "Dolphins", nbhf: "Porpoises or Kogia", beaked: "Beaked whales", sperm: "Sperm whales" };

export const groupName = (group) => GROUPS[group] ?? group;

const entryOf = (station, label) => station.types.find((type) => type.label === label);

export function nameOf(station, label) {
  const { name, species } = entryOf(station, label) ?? {};
  return RESERVED.get(label) ?? (name || species ? `${[name, species].filter(Boolean).join(", ")} (${label})` : `Type ${label}`);
}

/** By type where that is known, and otherwise by group. */
export const sourceName = (station, { label, group }) => (label ? nameOf(station, label) : group && groupName(group));

/** The name of a CSS variable. */
export function colourOf(station, label) {
  if (RESERVED.has(label)) return label === "noise" ? "--loose" : "--unknown";
  return `--type-${station.colours[label] ?? 0}`;
}

export function tinted(selector, colour) {
  const element = el(selector);
  element.style.setProperty("--colour", `var(${colour})`);
  return element;
}

export const key = (colour, text) => el("span.tag", tinted("i.swatch", colour), text);

export const tag = (station, label) => key(colourOf(station, label), nameOf(station, label));
