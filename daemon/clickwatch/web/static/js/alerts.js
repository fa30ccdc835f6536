// Sounds and notifications, and this browser's choices about them.
import { el, fill } from "./dom.js";
import { SECOND_US } from "./format.js";
import { nameOf, tag } from "./types.js";

const ANY = "*";
const RETURN_US = 60 * SECOND_US; // a chosen type is announced again after this long away
const lastHeardUs = new Map(); // by endpoint, and then by label
const audio = new AudioContext();

// Each choice has a key of its own, so that two tabs cannot overwrite each other's.
const isChosen = (name) => (localStorage.getItem(`alert:${name}`) ?? String(name === "sound")) === "true";

// Browsers keep a page silent until it has been touched.
for (const touch of ["pointerup", "keydown"]) addEventListener(touch, () => audio.resume());

export const isSoundBlocked = () => isChosen("sound") && audio.state !== "running";

export function play(frequencies) {
  if (!isChosen("sound") || isSoundBlocked()) return;
  frequencies.forEach((frequency, index) => {
    const [tone, gain] = [new OscillatorNode(audio, { frequency, type: "triangle" }), new GainNode(audio)];
    const start = audio.currentTime + 0.22 * index;
    gain.gain.setValueAtTime(0.6, start).exponentialRampToValueAtTime(0.001, start + 0.7);
    tone.connect(gain).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.7);
  });
}

/** Returns false where that cannot be done: Android's browsers grant permission and then throw. */
export function notify(title) {
  try {
    return isChosen("notify") && Boolean(new Notification(title, { tag: title, renotify: true }));
  } catch {
    return false;
  }
}

export function announceTypes(stations) {
  for (const station of stations.filter(({ live }) => live?.now_us)) {
    const { endpoint, labels_now, now_us } = station.live;
    if (!lastHeardUs.has(endpoint)) lastHeardUs.set(endpoint, new Map());
    const heard = lastHeardUs.get(endpoint);
    for (const label of labels_now) {
      const isBack = Math.abs(now_us - (heard.get(label) ?? 0)) > RETURN_US;
      heard.set(label, now_us);
      if (!isBack || !(isChosen(`type ${label}`) || isChosen(`type ${ANY}`))) continue;
      play([660, 880]);
      notify(`${nameOf(station, label)} at ${station.name}`);
    }
  }
}

function checkbox(name, content, allow = () => true) {
  const input = el("input", { type: "checkbox", name: `alert:${name}`, checked: isChosen(name) });
  input.onchange = async () => {
    localStorage.setItem(input.name, input.checked);
    if (input.checked && !(await allow())) localStorage.setItem(input.name, (input.checked = false));
  };
  return el("label.check", input, content);
}

addEventListener("storage", ({ key, newValue }) => {
  for (const input of document.getElementsByName(key)) input.checked = newValue === "true";
});

export function alertChoices() {
  const note = el("p.soft");
  async function allowNotifications() {
    const allowed = (await window.Notification?.requestPermission()) === "granted" && notify("Notifications are on");
    fill(note, !allowed && "This browser cannot show notifications from this address.");
    return allowed;
  }
  const trySound = () => audio.resume().then(() => play([660, 880]) ?? true);
  const boxes = [checkbox("sound", "Sound", trySound), checkbox("notify", "Notification", allowNotifications)];
  return [el("div.row", boxes), note];
}

/** The library's types can be chosen before they are heard. */
export const typeChoices = (station) => [
  checkbox(`type ${ANY}`, "Any type"),
  [...Object.keys(station.colours), "unknown"].map((label) => checkbox(`type ${label}`, tag(station, label))),
];
