// Charts in the page's style, on uPlot. Colours are given as names of CSS variables.
import { el } from "./dom.js";

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

export const line = (name, options) => ({ stroke: colour(name), width: 2, points: { show: false }, ...options });

/** The fill for time that was not heard. */
export function hatching(context) {
  const size = Math.round(6 * devicePixelRatio);
  const tile = new OffscreenCanvas(size, size).getContext("2d");
  tile.fillStyle = colour("--hatch");
  for (let at = 0; at < size; at++) tile.fillRect(at, size - 1 - at, 1, 1);
  return context.createPattern(tile.canvas, "repeat");
}

/** uPlot's options, plus `text` to write a tick, `scale` for its scale's options, and the last tick's `overhang`. */
function axis({ text, scale, range, overhang, ...options }) {
  return {
    font: `12px ${getComputedStyle(document.body).fontFamily}`,
    stroke: colour("--soft"),
    grid: { stroke: colour("--grid"), width: 1 },
    ticks: { show: false },
    gap: 6,
    ...(text && { values: (_, ticks) => ticks.map((tick) => (tick === null ? "" : text(tick))) }),
    ...options,
  };
}

/**
 * An element that draws itself once it is on the page, and follows its width.
 * `paint(context, X, Y)` draws over the series, with X and Y turning values into pixels.
 * `describe(x, y)` gives the text for a place under the pointer, and `pick(x, y)` is called on a click.
 */
export function chart({ title, height, x, y, data = [[], []], series = [{}], bands, paint, describe, pick }) {
  const tip = el("div.tip");
  const host = el(pick ? "div.chart.pickable" : "div.chart", { role: "img", ariaLabel: title }, tip);
  host.style.height = `${height}px`;
  let plot;

  function draw(plot) {
    const { ctx, bbox, scales } = plot;
    const along =
      ({ min, max, dir }, start, length) =>
      (value) =>
        start + length * (dir < 0 ? (max - value) / (max - min) : (value - min) / (max - min));
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    paint(ctx, along(scales.x, bbox.left, bbox.width), along(scales.y, bbox.top + bbox.height, -bbox.height));
    ctx.restore();
  }

  function create(width) {
    const scale = ({ range, scale }) => ({ time: false, range: Array.isArray(range) ? () => range : range, ...scale });
    const options = {
      width,
      height,
      padding: [8, x.overhang ?? 16, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: scale(x), y: scale(y) },
      axes: [axis({ size: 24, ...x }), axis({ size: 44, space: 28, ...y })],
      series: [{}, ...series],
      bands,
      hooks: { draw: paint ? [draw] : [] },
    };
    plot = new uPlot(options, data, host);
    const at = (event) => [plot.posToVal(event.offsetX, "x"), plot.posToVal(event.offsetY, "y")];
    plot.over.onmousemove = (event) => (tip.textContent = describe?.(...at(event)) ?? "");
    plot.over.onmouseleave = () => (tip.textContent = "");
    plot.over.onclick = (event) => pick?.(...at(event));
  }

  const observer = new ResizeObserver(() => {
    if (!host.isConnected) {
      observer.disconnect();
      plot?.destroy();
    } else if (plot) plot.setSize({ width: host.clientWidth, height });
    else if (host.clientWidth) create(host.clientWidth);
  });
  observer.observe(host);
  host.redraw = () => plot?.setData(data);
  return host;
}
