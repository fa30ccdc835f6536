// The state of an open queue. Evidence is read ahead and saves follow in order, so that no key waits for the server.
import { query } from "./address.js";
import { read } from "./api.js";
import { saveCheck } from "./checks.js";
import { itemPath, readItem } from "./evidence.js";

const LISTED = 40; // items asked for at a time
const READ_AHEAD = 4; // items whose evidence is fetched before they are shown

export class Session {
  upcoming = [];
  passed = new Set(); // the paths of the items judged or skipped since the queue was opened
  skipped = 0;
  history = []; // of [item, found], for undoing; `found` is undefined for a skip
  evidence = new Map();
  saving = Promise.resolve();
  unsaved = 0;
  changes = 0;

  constructor(app, asked) {
    const { order, seed, start_us, end_us } = asked;
    Object.assign(this, { app, asked, sample: order === "random" ? { seed, start_us, end_us } : null });
  }

  /** Keeps the item that is being shown. */
  async list() {
    const [changes, settled] = [this.changes, !this.unsaved];
    const count = LISTED + this.skipped + this.unsaved;
    const { kind, items, left, total } = await read(this.app.station, `queue?${query({ ...this.asked, count })}`);
    const kept = this.upcoming.slice(0, 1);
    const fresh = items.filter((item) => ![...this.passed, ...kept.map(itemPath)].includes(itemPath(item)));
    Object.assign(this, { kind, total, upcoming: [...kept, ...fresh] });
    if (this.left === undefined || (settled && changes === this.changes)) this.left = left;
  }

  /** The first item with its evidence, or null at the end. */
  async current() {
    if (!this.upcoming.length) await this.list();
    else if (this.upcoming.length === LISTED / 4) this.list().catch(() => {}); // a failure shows when the list runs out
    const load = (item) => this.evidence.get(itemPath(item)) ?? readItem(this.app.station, item);
    this.evidence = new Map(this.upcoming.slice(0, READ_AHEAD).map((item) => [itemPath(item), load(item)]));
    for (const [path, loading] of this.evidence) loading.catch(() => this.evidence.delete(path));
    return this.evidence.values().next().value ?? null;
  }

  pass(item, found) {
    this.upcoming = this.upcoming.filter((each) => itemPath(each) !== itemPath(item));
    this.passed.add(itemPath(item));
    this.history.push([item, found]);
    this.count(found, 1);
  }

  bringBack(entry) {
    const [item, found] = entry;
    this.history = this.history.filter((each) => each !== entry);
    this.upcoming.unshift(item);
    this.passed.delete(itemPath(item));
    this.evidence.set(itemPath(item), Promise.resolve(item));
    this.count(found, -1);
  }

  count(found, step) {
    if (found === undefined) this.skipped += step;
    else this.left -= step;
    this.changes++;
  }

  save(item, found, sample) {
    this.unsaved++;
    const saved = this.saving.then(() => saveCheck(this.app.station, item, found, sample));
    this.saving = saved.catch(() => {}).then(() => this.unsaved--);
    return saved;
  }
}
