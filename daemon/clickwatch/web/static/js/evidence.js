// The evidence for one item: a cluster, a detection or a quiet minute.
import { read, storeUrl } from "./api.js";
import { chart, colour, line } from "./chart.js";
import { panels } from "./cluster.js";
import { el, figure } from "./dom.js";
import * as format from "./format.js";
import { groupColour } from "./groups.js";
import { colourOf } from "./types.js";

const HEIGHT = 150;
const TALL = 165;

export const itemPath = ({ kind, start_us, which }) => `${kind}/${start_us}/${which}`;

export const readItem = (station, item) => read(station, `item/${itemPath(item)}`);

function waveform({ rate, samples }, tint) {
  const microseconds = samples.map((_, at) => ((at - samples.length / 2) * 1e6) / rate);
  const plot = chart({
    title: "Waveform",
    height: HEIGHT,
    x: { range: [microseconds[0], microseconds.at(-1)], space: 44 },
    y: { range: [-130, 130], splits: [0], size: 20 },
    data: [microseconds, samples],
    series: [line(tint, { width: 1.3 })],
    describe: (x) => `${Math.round(x)} µs`,
  });
  return figure("A strong click, by µs", plot);
}

function spectrogram({ start_us, seconds, top_hz, columns, shades, clicks_s, recorded }, tint) {
  const bytes = atob(shades);
  const rows = bytes.length / columns;
  const image = new ImageData(columns, rows);
  for (let at = 0; at < bytes.length; at++) {
    image.data[4 * ((rows - 1 - (at % rows)) * columns + Math.floor(at / rows)) + 3] = bytes.charCodeAt(at);
  }
  const layer = new OffscreenCanvas(columns, rows).getContext("2d");
  layer.putImageData(image, 0, 0);
  Object.assign(layer, { globalCompositeOperation: "source-in", fillStyle: colour("--ink") });
  layer.fillRect(0, 0, columns, rows);
  const topKhz = top_hz / 1000;
  function paint(context, X, Y) {
    context.imageSmoothingQuality = "high"; // so that a narrow chart drops no click
    context.drawImage(layer.canvas, X(0), Y(topKhz), X(seconds) - X(0), Y(0) - Y(topKhz));
    context.fillStyle = colour(tint);
    for (const at of clicks_s)
      context.fillRect(X(at) - 2 * devicePixelRatio, 0, 4 * devicePixelRatio, Y(1.02 * topKhz));
  }
  const grid = { show: false };
  const plot = chart({
    title: "Spectrogram",
    height: TALL,
    x: { range: [0, seconds], grid },
    y: { range: [0, 1.07 * topKhz], grid, size: 34 },
    paint,
    describe: (x, y) => `${x.toFixed(3)} s, ${y.toFixed(1)} kHz`,
  });
  const source = recorded ? "Clip" : "Stored clicks in silence,";
  return figure(`${source} from ${format.second(start_us)}, kHz by s; its own clicks are marked`, plot);
}

function minute({ own, others, minute_us, level_reference, clip, kind }, tint) {
  const levels = [...own.levels_db, ...others.levels_db];
  function paint(context, X, Y) {
    const dots = ({ times_s, levels_db }, name, size) => {
      context.fillStyle = colour(name);
      times_s.forEach((time, at) => context.fillRect(X(time) - size / 2, Y(levels_db[at]) - size / 2, size, size));
    };
    if (clip) {
      const first = (clip.start_us - minute_us) / format.SECOND_US;
      context.fillStyle = colour("--silent");
      context.fillRect(X(first), 0, X(first + clip.seconds) - X(first), context.canvas.height);
    }
    dots(others, "--loose", 2 * devicePixelRatio);
    dots(own, tint, 3 * devicePixelRatio);
  }
  const plot = chart({
    title: "Clicks of the minute",
    height: TALL,
    x: { range: [0, 60], incrs: [10, 20] },
    y: { range: [Math.min(...levels) - 2, Math.max(...levels) + 2], size: 40 },
    paint,
    describe: (x, y) => `${x.toFixed(1)} s, ${format.level(y, level_reference)}`,
  });
  const whose = kind === "quiet" ? "The likeliest impulses, in colour," : "Its clicks, in colour,";
  return figure(`${whose} from ${format.second(minute_us)}, ${format.unit(level_reference)} by s`, plot);
}

function players(station, item) {
  const player = (ariaLabel, slowed) => {
    const src = storeUrl(station, `sound/${itemPath(item)}?slowed=${slowed}`);
    return el(
      "label.player",
      el("span.soft", ariaLabel),
      el("audio", { controls: true, preload: "none", ariaLabel, src }),
    );
  };
  return el("div.row", player("Rhythm, at real speed", false), player(`${item.clip.slowed} times slower`, true));
}

/** Its two `audio` elements play the rhythm, and the clip slowed. */
export function evidence(station, item) {
  const { kind, clip, wave, recording, own, others } = item;
  const tint = kind === "cluster" ? colourOf(station, item.automatic) : groupColour(item.group);
  const nothing =
    kind === "quiet" ? "No unexplained impulse is stored in this minute." : "Its clicks are no longer stored.";
  return el(
    "div.evidence",
    el(
      "div.wide",
      clip && spectrogram(clip, tint),
      own.times_s.length + others.times_s.length > 0 && minute(item, tint),
    ),
    !own.times_s.length && el("p.soft", nothing),
    panels(item, tint, wave && waveform(wave, tint)),
    clip && players(station, item),
    recording && el("p.soft", `Recorded in ${recording.name}, ${recording.at_s.toFixed(1)} s from its start.`),
  );
}
