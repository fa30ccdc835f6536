// Times and numbers as text. Every time is UTC, whatever the browser's zone.

export const SECOND_US = 1e6;
export const BIN_US = 300 * SECOND_US;
export const HOUR_US = 3600 * SECOND_US;
export const DAY_US = 24 * HOUR_US;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

export const floorTo = (us, step) => Math.floor(us / step) * step;
const iso = (us) => new Date(us / 1000).toISOString();
export const isoDay = (us) => iso(us).slice(0, 10);
export const minute = (us) => iso(us).slice(11, 16);
export const second = (us) => iso(us).slice(11, 19);
export const shortDay = (us) => `${+iso(us).slice(8, 10)} ${MONTHS[iso(us).slice(5, 7) - 1]}`;
export const day = (us) => `${shortDay(us)} ${iso(us).slice(0, 4)}`;
export const moment = (us) => `${day(us)} ${minute(us)}`;
export const twoDigits = (number) => String(number).padStart(2, "0");

/** The time of day, with the date if that differs from `nowUs`. */
export const since = (us, nowUs) => `${isoDay(us) === isoDay(nowUs) ? second(us) : moment(us)} UTC`;

export const number = (value) => Math.round(value).toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${share > 0 && share < 0.01 ? "<1" : Math.round(100 * share)} %`;
export const interval = (seconds) => `${Math.round(1000 * seconds)} ms`;
export const animals = (value, atLeast) => (atLeast ? `at least ${value}` : String(value));
export const unit = (reference) => reference?.replace("uPa", "µPa") ?? "dB";
export const level = (db, reference) => `${Math.round(db)} ${unit(reference)}`;
export const list = (items) => new Intl.ListFormat("en-GB").format(items);

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return `${seconds < 36_000 ? (seconds / 3600).toFixed(1) : number(seconds / 3600)} h`;
}

export const bytes = (value) => (value < 1e9 ? `${number(value / 1e6)} MB` : `${(value / 1e9).toFixed(1)} GB`);
export const north = (degrees, digits = 3) => `${Math.abs(degrees).toFixed(digits)}°${degrees < 0 ? "S" : "N"}`;

export function east(degrees, digits = 3) {
  const wrapped = degrees - 360 * Math.round(degrees / 360);
  return `${Math.abs(wrapped).toFixed(digits)}°${wrapped < 0 ? "W" : "E"}`;
}

export const place = (at) => (at?.latitude == null ? null : `${north(at.latitude)} ${east(at.longitude)}`);
