// The queue: one item at a time, and one key to judge it and move on.
import { address, go, timeOf, whenChanged } from "./address.js";
import { binLink } from "./bin.js";
import { alternatives, checkLine, foundName, itemFacts, itemTag, verdictText } from "./checks.js";
import { el, emptyCard, field, fill, redrawn, select } from "./dom.js";
import { evidence, itemPath } from "./evidence.js";
import * as format from "./format.js";
import { GROUPS } from "./groups.js";
import { Session } from "./queue-session.js";
import { ratesAndChecks } from "./rates.js";
import { groupName, nameOf } from "./types.js";

const ORDERS = [
  ["random", "A random sample"],
  ["uncertain", "The least certain"],
  ["unknown", "All unknown clusters"],
  ["quiet", "Quiet minutes, at random"],
];
const PLAY_KEYS = ["P", "S"];
const ADDRESS_PARTS = ["order", "of", "from", "to", "seed"];

/** What the address asks of the server. `of` is `groups`, `types`, `group:NAME` or `type:LABEL`. */
function wanted() {
  const { order = "random", of = "", from, to, seed } = address();
  const [what, name] = of.split(":");
  const kinds = { group: "detection", groups: "detection", type: "cluster", types: "cluster" };
  const asked = {
    kind: kinds[what],
    order: order === "uncertain" ? order : "random",
    group: what === "group" ? name : null,
    label: what === "type" ? name : null,
    start_us: timeOf(from),
    end_us: timeOf(to) === null ? null : timeOf(to) + format.DAY_US,
    seed: Number(seed ?? 0),
  };
  if (order === "unknown") return { ...asked, kind: "cluster", order: "time", label: "unknown" };
  return order === "quiet" ? { ...asked, kind: "quiet", label: null } : asked;
}

function controls(station, kind) {
  const { order = "random", from = "", to = "", seed = "0", of: given } = address();
  const groups = [["groups", "Every group"], ...GROUPS.map((group) => [`group:${group}`, groupName(group)])];
  const labels = [...station.types.map(({ label }) => label), "unknown", "noise"];
  const types = [["types", "Every type"], ...labels.map((label) => [`type:${label}`, nameOf(station, label)])];
  const typed = order === "random" || order === "uncertain";
  const subjects = typed ? [...groups, ...types] : groups;
  const of = subjects.some(([value]) => value === given) ? given : typed && kind === "cluster" ? "types" : "groups";
  const bound = (name) => ({ id: `queue-${name}`, onchange: ({ target }) => go({ [name]: target.value }) });
  return [
    field("Check", select(bound("order"), ORDERS, order)),
    field("Of", select(bound("of"), subjects, of)),
    field("From, UTC", el("input", { type: "date", value: from, ...bound("from") })),
    field("To", el("input", { type: "date", value: to, ...bound("to") })),
    wanted().order === "random" &&
      field("Seed", el("input", { type: "number", min: 0, value: seed, ...bound("seed") })),
  ];
}

export function queueView(root, app) {
  const [bar, stage, progress, said] = [el("div.row.controls"), el("div"), el("span.progress"), el("output")];
  const rates = ratesAndChecks(app, open);
  let session;
  let shown = null; // null while the next is on its way, so that no key judges an unseen item
  let turn = 0;
  let keys = new Map();
  const numbered = new Set(["unknown"]); // labels by their key, which stays the same as new ones come

  function button(key, text, onclick, style = "") {
    keys.set(key, onclick);
    return el(`button${style}`, { onclick }, el("kbd", key === "ARROWRIGHT" ? "→" : key), text);
  }

  function newLabel() {
    const onkeydown = ({ key }) => {
      if (key === "Escape") input.blur();
      if (key === "Enter" && input.value.trim()) judge(input.value.trim());
    };
    const input = el("input", { ariaLabel: "A new label", placeholder: "L: a new label", maxLength: 40, onkeydown });
    keys.set("L", () => input.focus());
    return input;
  }

  function relabelling(item) {
    const others = alternatives(app.station, item);
    if (item.kind === "cluster") for (const label of others) numbered.add(label);
    const choices = item.kind === "cluster" ? [...numbered] : [null, ...others];
    const choice = (found, key) => {
      if (!others.includes(found) || found === item.automatic) return null;
      const name = foundName(app.station, item, found);
      return key > 9 ? el("button", { onclick: () => judge(found) }, name) : button(`${key}`, name, () => judge(found));
    };
    return el("div.row.others", el("span.soft", "It is"), choices.map(choice), item.kind === "cluster" && newLabel());
  }

  function actions(item) {
    const { kind, automatic } = item;
    const [right, wrong, opposite] =
      kind === "quiet"
        ? ["Right: none", "Missed", item.group]
        : ["Confirm", ...(automatic === "noise" ? ["An animal", "unknown"] : ["Reject", "noise"])];
    return el(
      "div.row.actions",
      button("Y", right, () => judge(automatic), ".primary"),
      button("N", wrong, () => judge(opposite)),
      button("U", "Undo", undo),
      button("ARROWRIGHT", "Skip", () => judge(undefined)),
      kind !== "quiet" && relabelling(item),
    );
  }

  function play(which) {
    stage.querySelectorAll("audio").forEach((audio, at) => {
      if (at === which && audio.paused)
        audio.play().catch(() => {}); // moving on cuts it short
      else audio.pause();
    });
  }

  function itemCard(item) {
    const heading = el(
      "div.row.spread",
      el("div.row", el("h2", itemTag(app.station, item)), binLink(item.minute_us), el("span.soft", itemFacts(item))),
      item.check && checkLine(app.station, item),
    );
    const card = el(
      "section.card.item",
      { ariaLabel: "Item to check" },
      heading,
      evidence(app.station, item),
      actions(item),
    );
    card.querySelectorAll(".player").forEach((player, at) => {
      keys.set(PLAY_KEYS[at], () => play(at));
      player.prepend(el("kbd", PLAY_KEYS[at]));
    });
    card.dataset.item = itemPath(item);
    return card;
  }

  function endCard() {
    const { total, left, history } = session;
    const [title, text] = !total
      ? ["Nothing to check", "The closed bins of this period hold no such item."]
      : [
          "The queue is finished",
          left ? `${format.count(left, "item")} skipped will come up next time.` : "Every item is checked.",
        ];
    const card = emptyCard(title, text);
    if (history.length) card.append(el("div", button("U", "Undo", undo)));
    return card;
  }

  const showControls = redrawn(bar, ([kind]) => controls(app.station, kind));

  function showState() {
    const [focused, { kind, total, left }] = [document.activeElement?.id, session];
    const { order, of } = address();
    showControls([kind, order, of, app.station.types]);
    for (const name of ["from", "to", "seed"]) {
      const input = document.getElementById(`queue-${name}`);
      if (input && input.id !== focused) input.value = address()[name] ?? (name === "seed" ? 0 : "");
    }
    if (focused) document.getElementById(focused)?.focus();
    fill(progress, total !== undefined && `${format.number(total - left)} of ${format.number(total)} checked`);
  }

  async function showNext() {
    const mine = ++turn;
    shown = null;
    keys = new Map([["U", undo]]);
    try {
      const item = await session.current();
      if (mine !== turn) return;
      fill(stage, item ? itemCard(item) : endCard());
      shown = item;
    } catch (error) {
      if (mine === turn) fill(stage, emptyCard("The queue cannot be shown", error.message));
    }
    showState();
  }

  const report = (item, text) => fill(said, `${text}: ${format.moment(item.minute_us)} UTC.`);
  const complain = (error) => fill(said, el("p.warning", { role: "alert" }, `Not saved: ${error.message}`));

  function judge(found) {
    const [item, mine] = [shown, session];
    if (!item) return;
    mine.pass(item, found);
    const entry = mine.history.at(-1);
    showNext();
    if (found === undefined) return report(item, "Skipped");
    mine.save(item, found, mine.sample).then(
      () => report(item, verdictText(app.station, item, found)),
      (error) => {
        complain(error);
        if (!mine.history.includes(entry)) return;
        mine.bringBack(entry);
        mine.evidence.delete(itemPath(item)); // its label may have changed
        if (mine === session) showNext();
      },
    );
  }

  function undo() {
    const entry = session.history.at(-1);
    if (!entry) return;
    const [item, found] = entry;
    session.bringBack(entry);
    showNext();
    const before = item.check && !item.check.implied ? item.check.found : null;
    if (found !== undefined) session.save(item, before).then(() => report(item, "Undone"), complain);
  }

  function open() {
    const before = session?.saving;
    session = new Session(app, wanted());
    shown = null;
    turn++;
    return Promise.resolve(before).then(showNext);
  }

  function onKey(event) {
    if (!root.isConnected) return removeEventListener("keydown", onKey);
    // Letters work in any control that takes no text, so that choosing a queue and starting on it needs no click.
    const needing = /^[a-z]$/i.test(event.key)
      ? "input:not([type])"
      : event.key.length > 1
        ? "input, select, audio"
        : "input";
    const taken = event.target.matches(needing) || document.querySelector("dialog[open]");
    const act = keys.get(event.key.toUpperCase());
    if (!act || taken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) act();
  }
  addEventListener("keydown", onKey);
  window.onbeforeunload = (event) => void (session.unsaved && event.preventDefault());

  fill(root, bar, el("div.row.spread.status", progress, said), stage, rates.element);
  fill(stage, emptyCard("Reading the store…"));
  const opened = open();
  return {
    update: whenChanged(ADDRESS_PARTS, open),
    async refresh() {
      await opened;
      rates.refresh();
      if (!shown) return showNext();
      await session.list().catch(() => {}); // the page already says when the server is lost
      showState();
    },
  };
}
