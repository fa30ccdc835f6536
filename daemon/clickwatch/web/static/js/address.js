// The reader's place is kept in the address, so that reload, Back and links all work.

export const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The values that are not null, undefined or empty, as `a=1&b=2`. */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return String(new URLSearchParams(given)).replaceAll("%3A", ":");
}

/** This address with some of its parts changed. A null removes one. */
export const hrefWith = (changes) => `#${query({ ...address(), ...changes })}`;

export const go = (changes) => (location.hash = hrefWith(changes));

/** From a UTC day or minute, such as 2024-06-01 or 2024-06-01T12:05. Null for anything else. */
export function timeOf(text) {
  const ms = /^\d{4}-\d\d-\d\d(T\d\d:\d\d)?$/.test(text) ? Date.parse(text.length > 10 ? `${text}Z` : text) : NaN;
  return Number.isNaN(ms) ? null : 1000 * ms;
}

/** A function that calls `act` if these parts of the address have changed since it was last called. */
export function whenChanged(names, act) {
  const parts = () => JSON.stringify(names.map((name) => address()[name]));
  let seen = parts();
  return () => {
    const changed = seen !== parts();
    seen = parts();
    if (changed) act();
  };
}
