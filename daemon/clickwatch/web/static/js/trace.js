// Clicks against time, with a colour and a shape for each train.
import { chart, colour } from "./chart.js";
import { el, figure, fill } from "./dom.js";
import { SECOND_US, interval, second, unit } from "./format.js";
import { nameOf, tinted } from "./types.js";

const LOOSE = -1; // the style of a click that is in no train, or not yet
const SHAPES = [
  { glyph: "◆", corners: [0, -1.2, 1.2, 0, 0, 1.2, -1.2, 0] },
  { glyph: "▲", corners: [0, -1.2, 1.15, 0.9, -1.15, 0.9] },
  { glyph: "■", corners: [-0.9, -0.9, 0.9, -0.9, 0.9, 0.9, -0.9, 0.9] },
];
const COLOURS = 5;
const STYLES = COLOURS * SHAPES.length;
const SHAPED_CLICKS = 4000; // more are drawn as dots, which is quicker and clearer
const REMEMBERED_TRAINS = 500;
const KEYED_TRAINS = 8;
const tintOf = (style) => (style === LOOSE ? "--loose" : `--train-${style % COLOURS}`);

export class Trace {
  times = [];
  levels = [];
  bearings = [];
  styles = [];
  hasBearings = false;
  #trains = new Map();
  #trainCount = 0;

  take(event) {
    if (event.topic === "clicks") this.#addClicks(event);
    else if (event.label !== "noise") this.#addTrain(event);
  }

  #addClicks({ time_us, level_db, bearing_deg }) {
    if (time_us[0] <= this.times.at(-1)) this.dropBefore(Infinity); // a replay went back to earlier audio
    this.times.push(...time_us);
    this.levels.push(...level_db);
    this.bearings.push(...bearing_deg);
    this.styles.push(...time_us.map(() => LOOSE));
    this.hasBearings ||= bearing_deg.some((bearing) => bearing !== null);
  }

  #addTrain({ id, label, ici_s, click_times_us }) {
    const style = this.#trains.get(id)?.style ?? this.#trainCount++ % STYLES;
    this.#trains.set(id, { style, label, ici_s, endUs: click_times_us.at(-1) });
    if (this.#trains.size > REMEMBERED_TRAINS) this.#trains.delete(this.#trains.keys().next().value);
    for (const time of click_times_us) {
      const index = this.indexAt(time);
      if (this.times[index] === time) this.styles[index] = style;
    }
  }

  trainsSince(timeUs) {
    return [...this.#trains.values()].filter(({ endUs }) => endUs > timeUs).slice(-KEYED_TRAINS);
  }

  /** Of the first click at or after that time. */
  indexAt(timeUs) {
    let [low, high] = [0, this.times.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.times[middle] < timeUs) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  dropBefore(timeUs) {
    const stop = this.indexAt(timeUs);
    for (const column of [this.times, this.levels, this.bearings, this.styles]) column.splice(0, stop);
  }
}

function paintClicks(context, X, Y, trace, values, [startUs, endUs]) {
  const [first, stop] = [trace.indexAt(startUs), trace.indexAt(endUs)];
  const shaped = stop - first <= SHAPED_CLICKS;
  const dot = Math.round(2 * devicePixelRatio);
  const size = 2.1 * devicePixelRatio;
  const byStyle = Array.from({ length: STYLES + 1 }, () => []);
  for (let index = first; index < stop; index++)
    if (values[index] !== null) byStyle[trace.styles[index] - LOOSE].push(index);
  byStyle.forEach((indices, at) => {
    const style = at + LOOSE;
    if (!indices.length) return;
    context.fillStyle = colour(tintOf(style));
    const corners = SHAPES[style % SHAPES.length]?.corners;
    for (const index of indices) {
      const [x, y] = [X(trace.times[index] / SECOND_US), Y(values[index])];
      if (shaped && corners) {
        context.beginPath();
        for (let at = 0; at < corners.length; at += 2)
          context.lineTo(x + size * corners[at], y + size * corners[at + 1]);
        context.fill();
      } else context.fillRect(Math.round(x - dot / 2), Math.round(y - dot / 2), dot, dot);
    }
  });
}

export function trainKey(station, trains) {
  const entry = (style, glyph, text) => el("span.tag", fill(tinted("i.train", tintOf(style)), glyph), text);
  const words = ({ label, ici_s }) => `${label ? nameOf(station, label) : "Train"}, ${interval(ici_s)}`;
  return [
    trains.map((train) => entry(train.style, SHAPES[train.style % SHAPES.length].glyph, words(train))),
    entry(LOOSE, "•", "In no train, or not yet"),
  ];
}

function levelRange(levels) {
  if (!levels.length) return [0, 1];
  let [low, high] = [Infinity, -Infinity];
  for (const level of levels) {
    if (level < low) low = level;
    if (level > high) high = level;
  }
  return [5 * Math.floor((low - 1) / 5), 5 * Math.ceil((high + 1) / 5)];
}

/** Level, and bearing where there is one, over the times that `span()` gives. Call `redraw` when either changes. */
export function traceCharts(trace, span, levelUnit, height) {
  const x = {
    range: () => span().map((us) => us / SECOND_US),
    incrs: [1, 2, 5, 10, 15, 30, 60, 120, 300],
    space: 84,
    overhang: 26,
    text: (seconds) => second(seconds * SECOND_US),
  };
  const panel = (title, values, y, height) =>
    chart({ title, height, x, y, paint: (context, X, Y) => paintClicks(context, X, Y, trace, values, span()) });
  const levelAxis = { range: () => levelRange(trace.levels), text: (level) => (trace.levels.length ? level : "") };
  const level = panel("Click level", trace.levels, levelAxis, height);
  const bearingAxis = { range: [0, 180], scale: { dir: -1 }, splits: [0, 45, 90, 135, 180], text: (deg) => `${deg}°` };
  const bearing = trace.hasBearings && panel("Bearing", trace.bearings, bearingAxis, 0.8 * height);
  const element = el(
    "div",
    figure(`Level, ${unit(levelUnit)}, peak to peak`, level),
    bearing && figure("Bearing: 0° is ahead, 180° astern", bearing),
  );
  element.redraw = () => [level, bearing].forEach((panel) => panel && panel.redraw());
  return element;
}
