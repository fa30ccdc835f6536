// A run of clicks, each with the style of its train.

export const LOOSE = 0; // the style of a click that is in no train, or not yet
export const STYLES = 15; // for trains, from 1
const REMEMBERED_TRAINS = 500;
const KEYED_TRAINS = 8;

export class Trace {
  times = [];
  levels = [];
  bearings = [];
  styles = [];
  gaps = [];
  hasBearings = false;
  #trains = new Map();
  #trainCount = 0;

  take(event) {
    if (event.topic === "clicks") this.#addClicks(event);
    else if (event.topic === "gap") this.gaps.push(event);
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
    const style = this.#trains.get(id)?.style ?? 1 + (this.#trainCount++ % STYLES);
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
    this.gaps = this.gaps.filter(({ end_us }) => end_us > timeUs);
  }
}
