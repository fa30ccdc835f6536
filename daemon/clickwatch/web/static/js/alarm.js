// The banner for every station's alarms, over every view. The daemon decides them; the page adds only its silence.
import { isSoundBlocked, notify, play } from "./alerts.js";
import { write } from "./api.js";
import { el, setText } from "./dom.js";
import * as format from "./format.js";
import { groupName, nameOf } from "./types.js";

const REPEAT_MS = 2900; // of the sound
const SIREN = [880, 660, 880, 660];
const GRACE_MS = 5000; // for the dashboard's server to come back
const COAST_S = 2; // the countdown runs on this far between heartbeats
const STILL_CLICKING_S = 10;

const banner = document.getElementById("alarms");
const rows = new Map(); // by key; kept, so that a button is never replaced under a finger
const known = new Map(); // by endpoint: the last state that the station gave, and when the page last had word
const silenced = new Set(); // keys
let soundedAt = -Infinity;

const clock = (seconds) => `${Math.floor(seconds / 60)}:${format.twoDigits(seconds % 60)}`;

function remembered({ live }, connected) {
  const now = performance.now();
  const entry = known.get(live.endpoint) ?? { currentAt: now };
  known.set(live.endpoint, entry);
  if (live.status && live.status.time_us !== entry.statusUs) {
    Object.assign(entry, { state: live.status.alarm, statusUs: live.status.time_us, statusAt: now });
  }
  const isCurrent = connected && !live.stale;
  if (isCurrent) entry.currentAt = now;
  const isLost = !isCurrent && (now - entry.currentAt > GRACE_MS || (connected && live.silent_s !== null));
  return { ...entry, isCurrent, isLost, ageS: (now - entry.statusAt) / 1000 };
}

function countdown({ clear_in_s, paused }, { state, isCurrent, ageS }) {
  if (paused || !isCurrent) return ["Paused", "no all-clear while deaf"];
  if (clear_in_s > state.quiet_s - STILL_CLICKING_S) return [clock(Math.round(state.quiet_s)), "after the last click"];
  return [clock(Math.max(1, Math.ceil(clear_in_s - Math.min(ageS, COAST_S)))), "to all-clear"];
}

function alarmsOf(station, connected) {
  const entry = remembered(station, connected);
  if (!entry.state) return [];
  const when = (us) => format.since(us, station.live.now_us ?? us);
  const alarms = entry.state.standing.map((alarm) => {
    const { kind, subject, raised_us, since_us, last_heard_us, cause, acknowledged } = alarm;
    const shared = { key: `${station.live.endpoint} ${kind} ${subject} ${raised_us}`, raised_us, acknowledged };
    if (kind === "input") return { ...shared, title: "Cannot hear", detail: `Since ${when(since_us)}: ${cause}.` };
    const title = `${kind === "group" ? groupName(subject) : nameOf(station, subject)} heard`;
    const detail = `Since ${when(since_us)}. Last click at ${when(last_heard_us)}.`;
    return { ...shared, title, detail, timer: countdown(alarm, entry) };
  });
  const silence = { title: "No word from the station", detail: "Animals may be near and not be reported." };
  if (entry.isLost) alarms.push({ ...silence, key: `${station.live.endpoint} ${entry.currentAt}` });
  return alarms;
}

function newRow({ key, raised_us }) {
  const parts = { title: el("b", { role: "alert" }), detail: el("span"), time: el("b"), unit: el("span"), note: el("span") };
  const button = el("button", { type: "button" }, "Acknowledge");
  const words = el("div.words", parts.title, parts.detail, parts.note);
  const row = { ...parts, button, element: el("div.alarm", words, el("div.timer", parts.time, parts.unit), button) };
  button.onclick = async () => {
    silenced.add(key);
    row.element.classList.remove("new");
    if (!raised_us) return;
    try {
      if (row.station.store === null) throw new Error("the dashboard was not given this station's store");
      await write(row.station, "acknowledgement", { raised_us });
    } catch (error) {
      row.failure = `Silenced on this page only: ${error.message}.`;
    }
  };
  banner.append(row.element);
  return row;
}

/** Returns the title of an alarm that no one has acknowledged, if there is one. */
export function showAlarms(stations, connected) {
  const live = stations.filter((station) => station.live);
  const alarms = live.flatMap((station) => alarmsOf(station, connected).map((alarm) => ({ ...alarm, station })));
  const isNew = ({ key, acknowledged }) => !acknowledged && !silenced.has(key);
  for (const [key, { element }] of rows) {
    if (alarms.some((alarm) => alarm.key === key)) continue;
    rows.delete(key);
    element.remove();
  }
  for (const alarm of alarms) {
    if (!rows.has(alarm.key)) {
      rows.set(alarm.key, newRow(alarm));
      if (isNew(alarm)) notify(`${alarm.title} at ${alarm.station.name}`);
    }
    const row = Object.assign(rows.get(alarm.key), { station: alarm.station });
    row.element.classList.toggle("new", isNew(alarm));
    setText(row.title, live.length > 1 ? `${alarm.title}: ${alarm.station.name}` : alarm.title);
    setText(row.detail, alarm.detail);
    setText(row.time, alarm.timer?.[0] ?? "");
    setText(row.unit, alarm.timer?.[1] ?? "");
    const blocked = isNew(alarm) && isSoundBlocked() && "The browser allows no sound until you touch the page.";
    setText(row.note, (alarm.acknowledged ? "Acknowledged." : (row.failure ?? blocked)) || "");
  }
  const first = alarms.find(isNew);
  document.body.classList.toggle("alarmed", Boolean(first));
  if (first && performance.now() - soundedAt > REPEAT_MS) {
    soundedAt = performance.now();
    play(SIREN);
  }
  return first?.title;
}
