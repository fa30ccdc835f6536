// Clicks against time, with a colour and a shape for each train.
import { chart, colour, hatching } from "./chart.js";
import { el, figure, fill } from "./dom.js";
import { SECOND_US, interval, second, unit } from "./format.js";
import { LOOSE, STYLES } from "./trace.js";
import { sourceName, tinted } from "./types.js";

const SHAPES = [
  { glyph: "◆", corners: [0, -1.2, 1.2, 0, 0, 1.2, -1.2, 0] },
  { glyph: "▲", corners: [0, -1.2, 1.15, 0.9, -1.15, 0.9] },
  { glyph: "■", corners: [-0.9, -0.9, 0.9, -0.9, 0.9, 0.9, -0.9, 0.9] },
];
const COLOURS = 5;
const SHAPED_CLICKS = 3000; // more are drawn as dots, which is quicker and clearer
export const tintOf = (style) => (style === LOOSE ? "--loose" : `--train-${(style - 1) % COLOURS}`);
const shapeOf = (style) => SHAPES[style % SHAPES.length];
const styleColours = () => Array.from({ length: STYLES + 1 }, (_, style) => colour(tintOf(style)));

function paintShapes(context, clicks) {
  const size = 2.1 * devicePixelRatio;
  const tints = styleColours();
  clicks((x, y, style) => {
    context.fillStyle = tints[style];
    if (style === LOOSE) return context.fillRect(x - size / 2, y - size / 2, size, size);
    const { corners } = shapeOf(style);
    context.beginPath();
    for (let at = 0; at < corners.length; at += 2) context.lineTo(x + size * corners[at], y + size * corners[at + 1]);
    context.fill();
  });
}

/** Sets pixels itself: tens of thousands of calls to the canvas would not fit in a frame. */
function paintDots(context, clicks) {
  const { width, height } = context.canvas;
  const layer = (context.dots ??= new OffscreenCanvas(0, 0).getContext("2d"));
  if (layer.canvas.width !== width || layer.canvas.height !== height) {
    Object.assign(layer.canvas, { width, height });
    layer.image = new ImageData(width, height);
  }
  const pixels = new Uint32Array(layer.image.data.buffer).fill(0);
  const bytes = styleColours().flatMap((hex) => `${hex}ff`.match(/\w\w/g).map((byte) => parseInt(byte, 16)));
  const tints = new Uint32Array(Uint8Array.from(bytes).buffer);
  const size = Math.round(2 * devicePixelRatio);
  clicks((x, y, style) => {
    const corner = Math.round(y - size / 2) * width + Math.round(x - size / 2);
    for (let row = 0; row < size; row++) {
      for (let column = 0; column < size; column++) pixels[corner + row * width + column] = tints[style];
    }
  });
  layer.putImageData(layer.image, 0, 0);
  context.drawImage(layer.canvas, 0, 0);
}

export function paintGaps(context, X, gaps) {
  for (const { start_us, end_us } of gaps) {
    const [left, right] = [Math.max(0, X(start_us / SECOND_US)), Math.min(context.canvas.width, X(end_us / SECOND_US))];
    context.fillStyle = hatching(context);
    if (left < right) context.fillRect(left, 0, right - left, context.canvas.height);
  }
}

function paintTrace(context, X, Y, { gaps, times, styles }, values, first, stop) {
  paintGaps(context, X, gaps);
  (stop - first > SHAPED_CLICKS ? paintDots : paintShapes)(context, (mark) => {
    for (const loose of [true, false]) {
      for (let at = first; at < stop; at++) {
        if (values[at] !== null && (styles[at] === LOOSE) === loose)
          mark(X(times[at] / SECOND_US), Y(values[at]), styles[at]);
      }
    }
  });
}

export function trainKey(station, trains) {
  const entry = (style, glyph, text) => el("span.tag", fill(tinted("i.train", tintOf(style)), glyph), text);
  const words = (train) => `${sourceName(station, train) ?? "Train"}, ${interval(train.ici_s)}`;
  return [
    trains.map((train) => entry(train.style, shapeOf(train.style).glyph, words(train))),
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

export const timeAxis = (span) => ({
  range: () => span().map((us) => us / SECOND_US),
  incrs: [1, 2, 5, 10, 15, 30, 60, 120, 300],
  space: 84,
  overhang: 26,
  text: (seconds) => second(seconds * SECOND_US),
});

export const BEARING_CAPTION = "Bearing: 0° is ahead, 180° astern";
export const BEARING_AXIS = {
  range: [0, 180],
  scale: { dir: -1 },
  splits: [0, 45, 90, 135, 180],
  text: (deg) => `${deg}°`,
};

/** Level, and bearing where there is one, over the times that `span()` gives. Call `redraw` when either changes. */
export function traceCharts(trace, span, levelUnit, height, withBearings = trace.hasBearings) {
  const x = timeAxis(span);
  const panel = (title, values, y, height) =>
    chart({
      title,
      height,
      x,
      y,
      paint: (context, X, Y) => paintTrace(context, X, Y, trace, values, ...span().map((us) => trace.indexAt(us))),
    });
  const levelAxis = { range: () => levelRange(trace.levels), text: (level) => (trace.levels.length ? level : "") };
  const level = panel("Click level", trace.levels, levelAxis, height);
  const bearing = withBearings && panel("Bearing", trace.bearings, BEARING_AXIS, 0.8 * height);
  const element = el(
    "div",
    figure(`Level, ${unit(levelUnit)}, peak to peak`, level),
    bearing && figure(BEARING_CAPTION, bearing),
  );
  element.redraw = () => [level, bearing].forEach((panel) => panel && panel.redraw());
  return element;
}
