// A sound or a notification when a chosen type appears at any station. Choices stay in this browser.
import { card, el, fill } from "./dom.js";
import { nameOf, tag } from "./types.js";

const ANY = "*";
const choices = { labels: [], sound: true, notify: false, ...JSON.parse(localStorage.getItem("alerts")) };
const heardBefore = new Map();
let audio;

// Browsers keep a page silent until it has been touched.
for (const touch of ["pointerup", "keydown", "change"]) {
  addEventListener(touch, () => choices.labels.length && (audio ??= new AudioContext()).resume());
}

function chime() {
  [660, 880].forEach((frequency, index) => {
    const [tone, gain] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    const start = audio.currentTime + 0.22 * index;
    gain.gain.setValueAtTime(0.3, start).exponentialRampToValueAtTime(0.001, start + 0.7);
    tone.connect(gain).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.7);
  });
}

const isChosen = (label) => choices.labels.includes(label) || (choices.labels.includes(ANY) && label !== "noise");

export function raiseAlerts(stations) {
  for (const station of stations.filter((station) => station.live)) {
    const { endpoint, heard } = station.live;
    const fresh = heard.filter((label) => isChosen(label) && !(heardBefore.get(endpoint) ?? heard).includes(label));
    heardBefore.set(endpoint, heard);
    if (fresh.length && choices.sound && audio) chime();
    for (const label of choices.notify ? fresh : []) new Notification(`${nameOf(station, label)} at ${station.name}`);
  }
}

function checkbox(content, checked, change) {
  const input = el("input", { type: "checkbox", checked });
  input.onchange = async () => {
    await change(input);
    localStorage.setItem("alerts", JSON.stringify(choices));
  };
  return el("label.check", input, content);
}

export function alertsCard(station) {
  const silenced = !audio && choices.sound && choices.labels.length > 0;
  const note = el("p.soft", silenced && "Sound starts once you have touched the page.");
  addEventListener("pointerup", () => fill(note), { once: true });
  const watch = (label, content) =>
    checkbox(content, choices.labels.includes(label), ({ checked }) => {
      choices.labels = [...choices.labels.filter((other) => other !== label), ...(checked ? [label] : [])];
    });
  async function allowNotifications(input) {
    const allowed = input.checked && (await window.Notification?.requestPermission()) === "granted";
    fill(note, input.checked && !allowed && "This browser does not allow notifications from this address.");
    choices.notify = input.checked = allowed;
  }
  return card(
    "Alert me to",
    null,
    el(
      "div.row",
      watch(ANY, "Any type"),
      [...station.types, { label: "unknown" }].map(({ label }) => watch(label, tag(station, label))),
    ),
    el(
      "div.row.soft",
      checkbox("with a sound", choices.sound, ({ checked }) => (choices.sound = checked)),
      checkbox("with a notification", choices.notify, allowNotifications),
    ),
    note,
  );
}
