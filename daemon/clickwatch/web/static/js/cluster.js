// A cluster's spectrum and intervals, over its template's. The fields are those of a `type.` event.
import { chart, colour, line } from "./chart.js";
import { el, figure } from "./dom.js";
import * as format from "./format.js";
import { colourOf, tag } from "./types.js";

const HEIGHT = 150;
const TEMPLATE_DASH = [5, 4];
const stepOf = (seconds) => 10 * Math.log10(seconds / 0.01); // on the grid of `ici_counts`
const secondsAt = (step) => 0.01 * 10 ** (step / 10);

function spectrum({ spectrum_low_hz, spectrum_step_hz, spectrum_db, template_spectrum_db, quartiles_db }, tint) {
  const kilohertz = spectrum_db.map((_, index) => (spectrum_low_hz + index * spectrum_step_hz) / 1000);
  const behind = quartiles_db ?? (template_spectrum_db ? [template_spectrum_db] : []);
  const style = quartiles_db ? line(tint, { width: 0 }) : line("--soft", { width: 1.5, dash: TEMPLATE_DASH });
  const plot = chart({
    title: "Spectrum",
    height: HEIGHT,
    x: { range: [kilohertz[0], kilohertz.at(-1)], incrs: [5, 10, 20, 50, 100], space: 26 },
    y: { range: [10 * Math.floor(Math.max(-60, Math.min(-20, ...spectrum_db)) / 10), 2], size: 34 },
    data: [kilohertz, ...behind, spectrum_db],
    series: [...behind.map(() => style), line(tint)],
    bands: quartiles_db && [{ series: [1, 2], fill: `${colour(tint)}40` }],
    describe: (x) => `${x.toFixed(1)} kHz`,
  });
  return figure("Spectrum, dB by kHz", plot);
}

function intervals({ ici_counts, template_ici_s, quartiles_db }, tint) {
  const top = 1.08 * Math.max(1, ...ici_counts);
  function paint(context, X, Y) {
    context.fillStyle = colour(tint);
    ici_counts.forEach((count, step) => context.fillRect(X(step), Y(count), X(step + 0.88) - X(step), Y(0) - Y(count)));
    if (!template_ici_s) return;
    Object.assign(context, { strokeStyle: colour("--soft"), lineWidth: 1.5 * devicePixelRatio });
    context.setLineDash(TEMPLATE_DASH);
    context.beginPath();
    for (const y of [0, top]) context.lineTo(X(stepOf(template_ici_s)), Y(y));
    context.stroke();
  }
  const plot = chart({
    title: "Intervals between clicks",
    height: HEIGHT,
    x: {
      range: [0, ici_counts.length],
      splits: [0.01, 0.1, 1].map(stepOf),
      text: (step) => Math.round(1000 * secondsAt(step)),
    },
    y: { range: [0, top], text: (count) => (Number.isInteger(count) ? count : "") },
    paint,
    describe: (x) => format.interval(secondsAt(x)),
  });
  return figure(quartiles_db ? "Clusters by modal interval, ms" : "Clicks by interval, ms", plot);
}

export function panels(cluster, tint, waveform) {
  const note = cluster.quartiles_db
    ? "Shaded: the middle half of its clusters."
    : cluster.template_spectrum_db && "Dashed: its template.";
  return (
    cluster.spectrum_db && [
      el("div.panels", spectrum(cluster, tint), waveform, intervals(cluster, tint)),
      note && el("p.soft", note),
    ]
  );
}

export function typeCard(station, cluster, facts, ...more) {
  const heading = el("div", el("h2", tag(station, cluster.label)), el("p.soft", facts.filter(Boolean).join(" · ")));
  return el("section.card", heading, panels(cluster, colourOf(station, cluster.label)), more);
}

export function clusterCard(station, cluster, ...more) {
  const { label, click_count, modal_ici_s, certainty, final, corrected, reason } = cluster;
  const facts = [
    format.count(click_count, "click"),
    modal_ici_s && `interval ${format.interval(modal_ici_s)}`,
    corrected ? "corrected" : certainty != null && `certainty ${certainty.toFixed(2)}`,
    !final && "provisional",
  ];
  const why = reason && el("p.soft", `Reason: ${reason}.`);
  return typeCard(station, cluster, facts, why, more);
}
