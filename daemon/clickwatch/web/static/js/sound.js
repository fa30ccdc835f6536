// The live spectrogram and the latest clicks. The station makes them only while a page in view keeps asking.
import { chart, colour, line } from "./chart.js";
import { card, el, figure, fill, redrawn } from "./dom.js";
import * as format from "./format.js";
import { timeAxis } from "./trace-charts.js";

const WINDOW_US = 10 * format.SECOND_US;
const ASK_MS = 150;
const RETRY_MS = 1000;
const RANGE_DB = 30; // from the background to the strongest colour
const FOLLOWING = 0.02; // how far the background moves towards each new piece's
const TICKS_KHZ = [2, 5, 10, 20, 50, 100, 200, 500];

/** Pixels from the card's colour through the accent to the ink, so that it suits each theme. */
function palette() {
  const stops = ["--card", "--accent", "--ink"].map((name) => colour(name).match(/\w\w/g).map((byte) => parseInt(byte, 16)));
  const bytes = Array.from({ length: RANGE_DB + 1 }, (_, step) => {
    const place = 2 * (step / RANGE_DB) ** 1.2;
    const from = Math.min(1, Math.floor(place));
    return [...stops[from].map((value, at) => value + (place - from) * (stops[from + 1][at] - value)), 255];
  });
  return new Uint32Array(Uint8Array.from(bytes.flat()).buffer);
}

class Spectrogram {
  pieces = [];
  band = [2, 100]; // kHz
  endUs = 0;
  #backgroundDb = null;
  #tints = palette();

  add({ start_us, end_us, low_hz, high_hz, rows, levels }) {
    const levelsDb = Uint8Array.from(atob(levels), (character) => character.charCodeAt(0));
    const medianDb = levelsDb.slice().sort()[levelsDb.length >> 1];
    const isNewInput = this.#backgroundDb === null || Math.abs(medianDb - this.#backgroundDb) > RANGE_DB;
    this.#backgroundDb = isNewInput ? medianDb : this.#backgroundDb + FOLLOWING * (medianDb - this.#backgroundDb);
    const image = new ImageData(levelsDb.length / rows, rows);
    const pixels = new Uint32Array(image.data.buffer);
    levelsDb.forEach((levelDb, at) => {
      const step = Math.max(0, Math.min(RANGE_DB, Math.round(levelDb - this.#backgroundDb)));
      pixels[(rows - 1 - (at % rows)) * image.width + Math.floor(at / rows)] = this.#tints[step];
    });
    const canvas = new OffscreenCanvas(image.width, rows);
    canvas.getContext("2d").putImageData(image, 0, 0);
    const kept = this.pieces.filter((piece) => piece.end_us > end_us - WINDOW_US && piece.start_us < start_us);
    this.pieces = [...kept, { start_us, end_us, canvas }];
    this.band = [low_hz / 1000, high_hz / 1000];
    this.endUs = end_us;
  }

  paint(context, X, Y) {
    const [bottom, top] = this.band.map((kilohertz) => Y(Math.log(kilohertz)));
    for (const { start_us, end_us, canvas } of this.pieces) {
      const [left, right] = [start_us, end_us].map((us) => Math.round(X(us / format.SECOND_US)));
      context.drawImage(canvas, left, top, right - left, bottom - top);
    }
  }
}

function spectrogramChart(spectrogram) {
  return chart({
    title: "Spectrogram",
    height: 240,
    x: timeAxis(() => [spectrogram.endUs - WINDOW_US, spectrogram.endUs]),
    y: {
      range: () => spectrogram.band.map(Math.log),
      splits: () => TICKS_KHZ.filter((kilohertz) => kilohertz <= spectrogram.band[1]).map(Math.log),
      text: (value) => Math.round(Math.exp(value)),
    },
    paint: (...given) => spectrogram.paint(...given),
    describe: (_, y) => `${Math.exp(y).toFixed(1)} kHz`,
  });
}

/** The first click is the loudest, and is drawn over the others. Returns the element, with `show(clicks)`. */
function clickCharts() {
  let clicks = [];
  const microseconds = ({ wave, rate }, at) => ((at - wave.length / 2) * 1e6) / rate;
  const curves = (pointsOf, most) => (context, X, Y) => {
    for (const click of clicks.slice(0, most).reverse()) {
      const { stroke, width } = click === clicks[0] ? line("--accent", { width: 1.5 }) : line("--loose", { width: 1 });
      Object.assign(context, { strokeStyle: stroke, lineWidth: width * devicePixelRatio });
      context.beginPath();
      for (const [x, y] of pointsOf(click)) context.lineTo(X(x), Y(y));
      context.stroke();
    }
  };
  const wave = chart({
    title: "Waveform of the latest clicks",
    height: 110,
    x: { range: () => (clicks.length ? [60, 160].map((at) => microseconds(clicks[0], at)) : [0, 1]), space: 50 },
    y: { range: [-135, 135], splits: [0], size: 34 },
    paint: curves((click) => click.wave.map((value, at) => [microseconds(click, at), value]), 1),
  });
  const spectrum = chart({
    title: "Spectrum of the latest clicks",
    height: 130,
    x: { range: () => (clicks.length ? [clicks[0].low_hz / 1000, clicks[0].high_hz / 1000] : [0, 1]), space: 34 },
    y: { range: [-40, 2], size: 34 },
    paint: curves((click) => click.spectrum_db.map((db, at) => [(at * click.spectrum_step_hz) / 1000, db])),
    describe: (x) => `${x.toFixed(1)} kHz`,
  });
  const element = el("div.panels", figure("Waveform, by µs", wave), figure("Spectrum, dB by kHz", spectrum));
  element.show = (latest) => {
    if (latest[0]?.time_us === clicks[0]?.time_us && latest.length === clicks.length) return;
    clicks = latest;
    for (const plot of [wave, spectrum]) plot.redraw();
  };
  return element;
}

/** Two cards, which keep themselves current while they are on the page. */
export function soundCards(app, isLive) {
  const spectrogram = new Spectrogram();
  const [plot, charts] = [spectrogramChart(spectrogram), clickCharts()];
  const [trouble, about] = [el("p.soft"), el("p.soft", "No click has been heard yet.")];
  const drawing = figure("Frequency, kHz", plot);
  const showAbout = redrawn(about, (text) => text);
  const cards = [card("Spectrogram", "The last 10 s, UTC", drawing, trouble), card("Latest clicks", null, about, charts)];
  drawing.hidden = charts.hidden = true;
  fill(trouble, "Waiting for audio.");

  function show({ spectrogram: piece, clicks }) {
    if (piece) spectrogram.add(piece);
    drawing.hidden = !spectrogram.endUs;
    fill(trouble, drawing.hidden && "Waiting for audio.");
    if (piece) plot.redraw();
    if (!clicks.length) return;
    const [{ time_us, level_db, peak_hz }] = clicks;
    const level = format.level(level_db, app.station.live.level_reference);
    showAbout(`${format.second(time_us)} UTC · ${level} · ${Math.round(peak_hz / 1000)} kHz`);
    charts.hidden = false;
    charts.show(clicks);
  }

  async function ask() {
    if (!cards[0].isConnected) return;
    let waitMs = ASK_MS;
    if (!document.hidden && isLive()) {
      try {
        const response = await fetch(`api/stations/${app.index}/sound/${spectrogram.endUs}`);
        if (!response.ok) throw new Error(await response.text());
        show(await response.json());
      } catch (error) {
        fill(trouble, `No live sound: ${error.message}.`);
        waitMs = RETRY_MS;
      }
    }
    setTimeout(ask, waitMs);
  }
  setTimeout(ask);
  return cards;
}
