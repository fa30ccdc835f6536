// The ship's track, with where each type was heard. It has no base map, which would need the internet.
import { openBin } from "./bin.js";
import { chart, colour } from "./chart.js";
import * as format from "./format.js";
import { colourOf } from "./types.js";

const HEIGHT = 340;
const AXES = { width: 84, height: 34 }; // what they and the padding take from the chart, in pixels
const STEPS_DEG = [1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100];
const NEAR = 0.03; // of the chart's height, for a click to open a bin

export function voyageChart(app, { path, types, groups }, only) {
  const origin = path.longitudes.find((longitude) => longitude !== null);
  const east = (longitude) => longitude - 360 * Math.round((longitude - origin) / 360); // unbroken at the date line
  const sides = groups.flatMap(({ label, port, starboard }) => [port, starboard].map((at) => ({ label, ...at })));
  const marks = types
    .filter(({ label }) => !only || label === only)
    .flatMap(({ label, start_us, latitudes, longitudes }) =>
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
    Object.assign(context, { strokeStyle: colour("--loose"), lineWidth: 1.5 * devicePixelRatio });
    context.beginPath();
    fixes.forEach(({ latitude, longitude }, at) => {
      if (latitude !== null)
        context[fixes[at - 1]?.latitude == null ? "moveTo" : "lineTo"](X(east(longitude)), Y(latitude));
    });
    context.stroke();
    const tints = new Map(types.map(({ label }) => [label, colour(colourOf(app.station, label))]));
    const drawn = new Map();
    for (const mark of marks) {
      context.fillStyle = tints.get(mark.label);
      const beneath = drawn.get(mark.startUs) ?? 0; // types that share a bin lie one inside another
      drawn.set(mark.startUs, beneath + 1);
      dot(mark, (marks.length > 300 ? 3 : 6) * 0.6 ** beneath);
      context.fill();
    }
    for (const side of sides) {
      context.strokeStyle = colour(colourOf(app.station, side.label ?? "unknown"));
      dot(side, 4.5);
      context.stroke();
    }
  }

  function pick(x, y) {
    const away = ({ latitude, longitude }) => Math.hypot((east(longitude) - x) * narrowing, latitude - y);
    const nearest = marks.reduce((best, mark) => (away(mark) < away(best) ? mark : best), marks[0]);
    if (nearest && away(nearest) < NEAR * 2 * halfUp()) openBin(app, nearest.startUs);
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
    describe: (longitude, latitude) => format.place({ latitude, longitude }),
    pick,
  });
  return host;
}
