// Bearing tracks over the last ten minutes, each with its distance from the ship's line.
import { chart, colour } from "./chart.js";
import { card, el, figure, fill, redrawn } from "./dom.js";
import * as format from "./format.js";
import { BEARING_AXIS, BEARING_CAPTION, paintGaps, timeAxis, tintOf } from "./trace-charts.js";
import { sourceName, tinted } from "./types.js";

export const TRACKS_US = 600 * format.SECOND_US;
const HEIGHT = 320;
const KEYED_TRACKS = 8;

const distance = ({ distance_m }) => distance_m != null && `${format.number(distance_m)} m`;

function paintTrack(context, X, Y, track) {
  const points = track.times_us.map((us, at) => [X(us / format.SECOND_US), Y(track.bearings_deg[at])]);
  context.strokeStyle = context.fillStyle = colour(tintOf(track.style));
  context.lineWidth = 3 * devicePixelRatio;
  context.beginPath();
  for (const point of [points[0], ...points]) context.lineTo(...point);
  context.stroke();
  if (!distance(track)) return;
  const [x, y] = points.at(-1);
  const label = [distance(track), x, y + (y > Y(165) ? -14 : 14) * devicePixelRatio];
  context.strokeStyle = colour("--card");
  context.strokeText(...label);
  context.fillText(...label);
}

export function tracksCard(app, edgeUs) {
  const span = () => [edgeUs() - TRACKS_US, edgeUs()];
  function paint(context, X, Y) {
    const size = 2 * devicePixelRatio;
    paintGaps(context, X, app.trace.gaps);
    context.fillStyle = colour("--loose");
    for (const [us, bearing] of app.trace.sampledBearings) {
      context.fillRect(X(us / format.SECOND_US) - size / 2, Y(bearing) - size / 2, size, size);
    }
    const font = `600 ${13 * devicePixelRatio}px ${getComputedStyle(document.body).fontFamily}`;
    Object.assign(context, { font, textAlign: "right", textBaseline: "middle", lineCap: "round", lineJoin: "round" });
    for (const track of app.trace.tracks.values()) paintTrack(context, X, Y, track);
  }
  const plot = chart({ title: "Bearing tracks", height: HEIGHT, x: timeAxis(span), y: BEARING_AXIS, paint });
  const key = el("div.row.soft");
  const showKey = redrawn(key, (entries) =>
    entries.map(([style, text]) => el("span.tag", fill(tinted("i.train", tintOf(style)), "━"), text)),
  );
  const words = (track) => {
    const name = sourceName(app.station, { ...track, group: app.trace.groupOf(track.id) }) ?? "Track";
    const where = distance(track)
      ? `${format.number(track.distance_m)} ± ${format.number(track.distance_sd_m)} m off the line`
      : "no distance";
    return `${name}, ${Math.round(track.bearings_deg.at(-1))}°, ${where}`;
  };
  const element = card("Tracks", "The last ten minutes, UTC", figure(BEARING_CAPTION, plot), key);
  let drawnUs;
  element.update = () => {
    const nowUs = format.floorTo(edgeUs(), format.SECOND_US / 2);
    element.hidden = !(app.trace.hasBearings || app.trace.tracks.size);
    if (!element.hidden && (nowUs !== drawnUs || app.station.live.events.some(({ topic }) => topic === "track"))) {
      plot.redraw();
    }
    drawnUs = nowUs;
    showKey([...app.trace.tracks.values()].slice(-KEYED_TRACKS).map((track) => [track.style, words(track)]));
  };
  return element;
}
