// A run of clicks, each with the style of its train.

export const LOOSE = 0; // the style of a click that is in no train, or not yet
export const STYLES = 15; // for trains, from 1
const REMEMBERED_TRAINS = 500;
const KEYED_TRAINS = 8;
const SAMPLED_CLICKS = 3; // of each event's

function remember(map, key, value) {
  map.set(key, value);
  if (map.size > REMEMBERED_TRAINS) map.delete(map.keys().next().value);
}

export class Trace {
  times = [];
  levels = [];
  bearings = [];
  styles = [];
  gaps = [];
  hasBearings = false;
  tracks = new Map();
  sampledBearings = []; // [time, bearing] of a few clicks a second, which can be kept for longer
  #trains = new Map();
  #styles = new Map();
  #styleCount = 0;

  take(event) {
    if (event.topic === "clicks") this.#addClicks(event);
    else if (event.topic === "gap") this.gaps.push(event);
    else if (event.topic === "track") this.tracks.set(event.id, { ...event, style: this.#styleOf(event.id) });
    else if (event.label !== "noise") this.#addTrain(event);
  }

  #styleOf(id) {
    const style = this.#styles.get(id) ?? 1 + (this.#styleCount++ % STYLES);
    remember(this.#styles, id, style);
    return style;
  }

  #addClicks({ time_us, level_db, bearing_deg }) {
    if (time_us[0] <= this.times.at(-1)) this.dropBefore(Infinity, Infinity); // a replay went back to earlier audio
    const located = time_us.map((time, at) => [time, bearing_deg[at]]).filter(([, bearing]) => bearing !== null);
    this.sampledBearings.push(...located.slice(0, SAMPLED_CLICKS));
    this.times.push(...time_us);
    this.levels.push(...level_db);
    this.bearings.push(...bearing_deg);
    this.styles.push(...time_us.map(() => LOOSE));
    this.hasBearings ||= bearing_deg.some((bearing) => bearing !== null);
  }

  /** The trains of one track share its style, so an animal keeps its colour when it pauses. */
  #addTrain({ id, track_id, label, group, ici_s, click_times_us }) {
    const style = this.#styleOf(track_id ?? id);
    remember(this.#trains, track_id ?? id, { style, label, group, ici_s, endUs: click_times_us.at(-1) });
    for (const time of click_times_us) {
      const index = this.indexAt(time);
      if (this.times[index] === time) this.styles[index] = style;
    }
  }

  groupOf(trackId) {
    return this.#trains.get(trackId)?.group;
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

  dropBefore(timeUs, tracksUs) {
    for (const [id, { end_us }] of this.tracks) if (end_us < tracksUs) this.tracks.delete(id);
    while (this.sampledBearings[0]?.[0] < tracksUs) this.sampledBearings.shift();
    const stop = this.indexAt(timeUs);
    for (const column of [this.times, this.levels, this.bearings, this.styles]) column.splice(0, stop);
    this.gaps = this.gaps.filter(({ end_us }) => end_us > tracksUs);
  }
}
