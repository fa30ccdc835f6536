// The ship's track, with where animals were heard and what was logged. It has no base map, which would need the internet.
import { openBin } from "./bin.js";
import { chart, colour } from "./chart.js";
import { el } from "./dom.js";
import { entryText } from "./entries.js";
import * as format from "./format.js";
import { colourOf } from "./types.js";

const HEIGHT = 340;
const AXES = { width: 84, height: 34 }; // what they and the padding take from the chart, in pixels
const STEPS_DEG = [1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100];
const NEAR = 0.03; // of the chart's height, for a click to open a bin

const OFF_EFFORT_DASH = [2, 4];
const GLYPHS = { sighting: "★", on: "▶", off: "■", operation: "◆" };
const glyphOf = ({ topic, on }) => GLYPHS[topic === "effort" ? (on ? "on" : "off") : topic];

export function voyageKey({ path, groups, log }) {
  const has = (topic) => log.some((entry) => entry.topic === topic);
  const parts = [
    "● bin with animals",
    groups.length && "○─○ one group, to port or starboard",
    has("sighting") && `${GLYPHS.sighting} sighting`,
    has("effort") && `${GLYPHS.on} ${GLYPHS.off} effort starts, stops`,
    path.off_effort.includes(true) && "┈ off effort",
    has("operation") && `${GLYPHS.operation} operation`,
  ];
  return el(
    "span.row",
    parts.filter(Boolean).map((text) => el("span", text)),
  );
}

/** Dots that have no label take the colour `tint`. */
export function voyageChart(app, { path, types, groups, log }, tint) {
  const origin = path.longitudes.find((longitude) => longitude !== null);
  const east = (longitude) => longitude - 360 * Math.round((longitude - origin) / 360); // unbroken at the date line
  const sides = groups.flatMap(({ port, starboard, abeam_us, distance_m }) => {
    const text = `A group ${format.number(distance_m)} m to port or starboard at ${format.minute(abeam_us)}`;
    return [port, starboard].map((at) => ({ ...at, startUs: abeam_us, text }));
  });
  const entries = log.map((entry) => {
    return { ...entry, startUs: entry.time_us, text: `${format.moment(entry.time_us)}: ${entryText(entry)}` };
  });
  const marks = types.flatMap(({ label, start_us, latitudes, longitudes }) =>
    start_us.map((startUs, at) => ({ label, startUs, latitude: latitudes[at], longitude: longitudes[at] })),
  );
  const fixes = path.latitudes.map((latitude, at) => ({ latitude, longitude: path.longitudes[at] }));
  const known = [...fixes.filter(({ latitude }) => latitude !== null), ...sides];
  const extent = (values) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { middle: (low + high) / 2, half: 0.56 * (high - low) };
  };
  const [across, up] = [extent(known.map((at) => east(at.longitude))), extent(known.map((at) => at.latitude))];
  const narrowing = Math.cos((up.middle * Math.PI) / 180);

  // A mile is as long across as up, whatever the chart's width.
  const aspect = () => (host.clientWidth - AXES.width) / (HEIGHT - AXES.height) / narrowing;
  const halfUp = () => Math.max(STEPS_DEG[1], up.half, across.half / aspect());
  const around = (middle, half) => [middle - half, middle + half];
  const digits = () => Math.min(4, Math.max(0, Math.ceil(-Math.log10(halfUp() / 3))));

  function paint(context, X, Y) {
    const dot = ({ latitude, longitude }, radius) => {
      context.beginPath();
      context.arc(X(east(longitude)), Y(latitude), radius * devicePixelRatio, 0, 2 * Math.PI);
    };
    const place = ({ latitude, longitude }) => [X(east(longitude)), Y(latitude)];
    for (const off of [true, false]) {
      Object.assign(context, { strokeStyle: colour("--soft"), lineWidth: 1.5 * devicePixelRatio });
      context.setLineDash(off ? OFF_EFFORT_DASH.map((length) => length * devicePixelRatio) : []);
      context.beginPath();
      fixes.forEach((fix, at) => {
        const joined = fixes[at - 1]?.latitude != null && path.off_effort[at - 1] === off;
        if (fix.latitude !== null) context[joined ? "lineTo" : "moveTo"](...place(fix));
      });
      context.stroke();
    }
    const tints = new Map(types.map(({ label }) => [label, colour(label ? colourOf(app.station, label) : tint)]));
    const drawn = new Map();
    for (const mark of marks) {
      context.fillStyle = tints.get(mark.label);
      const beneath = drawn.get(mark.startUs) ?? 0; // types that share a bin lie one inside another
      drawn.set(mark.startUs, beneath + 1);
      dot(mark, (marks.length > 300 ? 3 : 6) * 0.6 ** beneath);
      context.fill();
    }
    context.fillStyle = colour("--card");
    for (const { label, port, starboard } of groups) {
      context.strokeStyle = colour(colourOf(app.station, label ?? "unknown"));
      context.beginPath();
      for (const side of [port, starboard]) context.lineTo(...place(side));
      context.stroke();
      for (const side of [port, starboard]) {
        dot(side, 4.5);
        context.fill();
        context.stroke();
      }
    }
    Object.assign(context, {
      fillStyle: colour("--ink"),
      strokeStyle: colour("--card"),
      lineWidth: 3 * devicePixelRatio,
    });
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    for (const entry of entries) {
      context.font = `${(entry.topic === "sighting" ? 18 : 11) * devicePixelRatio}px sans-serif`;
      context.strokeText(glyphOf(entry), ...place(entry));
      context.fillText(glyphOf(entry), ...place(entry));
    }
  }

  function nearest(x, y) {
    const away = ({ latitude, longitude }) => Math.hypot((east(longitude) - x) * narrowing, latitude - y);
    const near = [...entries, ...sides, ...marks].filter((mark) => away(mark) < NEAR * 2 * halfUp());
    return near.find(({ text }) => text) ?? near.toSorted((one, other) => away(one) - away(other))[0];
  }

  const host = chart({
    title: "The ship's track",
    height: HEIGHT,
    x: {
      range: () => around(across.middle, halfUp() * aspect()),
      incrs: STEPS_DEG,
      space: 90,
      text: (x) => format.east(x, digits()),
    },
    y: {
      range: () => around(up.middle, halfUp()),
      incrs: STEPS_DEG,
      space: 60,
      size: 70,
      text: (y) => format.north(y, digits()),
    },
    paint,
    describe: (longitude, latitude) => nearest(longitude, latitude)?.text ?? format.place({ latitude, longitude }),
    pick: (x, y) => nearest(x, y) && openBin(nearest(x, y).startUs),
  });
  return host;
}
