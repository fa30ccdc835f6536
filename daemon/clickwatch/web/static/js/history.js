// The History view: a period of up to a year, and one day of it.
import { address, go, query, timeOf, whenChanged } from "./address.js";
import { latest, read } from "./api.js";
import { binLink, followBin, refreshBin } from "./bin.js";
import { dayGrid } from "./day.js";
import { card, el, emptyCard, fill, select, table, terms } from "./dom.js";
import * as format from "./format.js";
import { DAY_US } from "./format.js";
import { GROUPS, groupColour, groupTag } from "./groups.js";
import * as presence from "./presence.js";
import { colourOf, groupName, key, nameOf, tag } from "./types.js";
import { voyageChart, voyageKey } from "./voyage.js";

const LENGTHS = [
  [366, "Up to a year"],
  [92, "Three months"],
  [31, "A month"],
  [7, "A week"],
  [1, "A day"],
];

/** What the address asks for. */
function wanted() {
  const { days, start, day, type, group } = address();
  return {
    days: LENGTHS.find(([length]) => length === Number(days))?.[0] ?? LENGTHS[0][0],
    startUs: timeOf(start),
    dayUs: timeOf(day),
    label: type,
    group: !type && GROUPS.includes(group) ? group : undefined,
  };
}

const inAddress = (us) => (us === null ? null : format.isoDay(us));

/** The name and the colour of the type or group that is chosen, if one is. */
function chosen(station, { label, group }) {
  if (label) return { name: nameOf(station, label), tint: colourOf(station, label) };
  return group && { name: groupName(group), tint: groupColour(group) };
}

const stateKey = ({ possible_s, other_s }, only) => [
  possible_s.some(Boolean) && key("--unknown", "Unknown, never compared with it"),
  other_s.some(Boolean) && key("--other", only ? "Other animals" : "Animals of no type"),
  key("--silent", "Listening, no animals"),
  key("--masked", "Could not have been heard"),
  el("span.tag", el("i.swatch.hatched"), "Not listening"),
];

function figures(period, only) {
  const effort = presence.sum(period.effort_s);
  const spanUs =
    Math.min(period.last_us, period.start_us + period.days * DAY_US) - Math.max(period.first_us, period.start_us);
  const share = (seconds) => (effort ? format.percent(presence.sum(seconds) / effort) : "–");
  return terms("figures", [
    ["Listened", format.duration(effort)],
    ["Not listening", format.duration(Math.max(0, spanUs / format.SECOND_US - effort))],
    ["Could not hear", share(period.masked_s)],
    [`With ${only?.name ?? "a type"}`, share(period.present_s)],
    ["Encounters", format.number(period.encounter_count)],
    ["Clicks", format.number(period.click_count)],
  ]);
}

function warnings({ misdated, damage, open_gap: gap }) {
  const texts = misdated.map((span) => `The clock was wrong from ${span.map(format.moment).join(" to ")}.`);
  if (gap) texts.push(`Nothing has been heard since ${format.moment(gap.start_us)} UTC: ${gap.cause}.`);
  return [...damage, ...texts].map((text) => el("p.warning", text));
}

function groupsCard({ groups }) {
  const rows = groups.map(({ group, minutes, audible_s }) => [
    groupTag(group),
    audible_s || minutes ? format.number(minutes) : "–",
    audible_s ? format.duration(audible_s) : "never",
  ]);
  return card("Groups", null, table(["Group", "Minutes detected", "Could have been heard"], rows));
}

function encountersCard(app, { encounters, encounter_count }) {
  const placed = encounters.some(format.place);
  const rows = encounters.map((each) => [
    binLink(each.start_us),
    each.final
      ? format.duration((each.end_us - each.start_us) / format.SECOND_US) + (each.truncated ? ", cut short" : "")
      : "still open",
    each.final && format.animals(each.max_animals, each.at_least),
    each.final && format.number(each.click_count),
    ...(placed ? [format.place(each)] : []),
    [each.group && groupTag(each.group), each.types.map((label) => tag(app.station, label))],
  ]);
  const heads = ["Start, UTC", "Length", "Most animals", "Clicks in trains", ...(placed ? ["Position"] : []), "Heard"];
  const note = encounter_count > rows.length && `The latest ${rows.length} of ${format.number(encounter_count)}`;
  return card("Encounters", note, rows.length ? table(heads, rows) : el("p.soft", "None in this period."));
}

export function historyView(root, app) {
  fill(root, emptyCard("Reading the store…"));

  async function load() {
    const asked = wanted();
    const choice = query({ label: asked.label, group: asked.group });
    // A link may give a day alone, which the latest audio need not include.
    const holds = ({ start_us, days }) => asked.dayUs >= start_us && asked.dayUs < start_us + days * DAY_US;
    const from = (us) => read(app.station, `history/${asked.days}${us === null ? "" : `/${us}`}?${choice}`);
    let period = await from(asked.startUs);
    if (!period) return null;
    if (asked.startUs === null && asked.dayUs !== null && !holds(period)) period = await from(asked.dayUs);
    const lastHeard = Math.floor(Math.max(0, period.effort_s.findLastIndex(Boolean)) / 24);
    const dayUs = asked.dayUs !== null && holds(period) ? asked.dayUs : period.start_us + lastHeard * DAY_US;
    return { asked, period, dayUs, bins: await read(app.station, `day/${dayUs}?${choice}`) };
  }

  const refresh = latest(load, show, (error) => fill(root, emptyCard("The history cannot be shown", error.message)));
  const step = (id, text, ariaLabel, change) =>
    el("button", { id, ariaLabel, disabled: !change, onclick: () => go(change) }, text);

  function periodBar(asked, { start_us, days, day_before_us, day_after_us }, dayUs) {
    const lastUs = start_us + (days - 1) * DAY_US;
    const onchange = ({ target }) =>
      go({
        days: target.value,
        start:
          (asked.dayUs ?? asked.startUs) === null ? null : inAddress(dayUs - Math.floor(target.value / 2) * DAY_US),
      });
    return el(
      "div.row.spread",
      el("h2", days > 1 ? `${format.day(start_us)} to ${format.day(lastUs)}` : format.day(start_us)),
      el(
        "div.row",
        step(
          "earlier",
          "‹",
          "Earlier",
          day_before_us !== null && { start: inAddress(day_before_us - (asked.days - 1) * DAY_US), day: null },
        ),
        select({ id: "length", ariaLabel: "Length of the period", onchange }, LENGTHS, asked.days),
        step("later", "›", "Later", day_after_us !== null && { start: inAddress(day_after_us), day: null }),
      ),
    );
  }

  function dayCard(period, dayUs, bins, legend, only) {
    const toDay = (us) =>
      us >= period.start_us && us < period.start_us + period.days * DAY_US && { day: inAddress(us) };
    const steps = period.days > 1 && [
      step("day-before", "‹", "Day before", toDay(dayUs - DAY_US)),
      step("day-after", "›", "Day after", toDay(dayUs + DAY_US)),
    ];
    const note = el(
      "span.row",
      "Five-minute bins by UTC hour. Choose one to open it; ✓ marks a check.",
      el("span.row", steps),
    );
    return card(format.day(dayUs), note, legend, dayGrid(app, dayUs, bins, only?.tint));
  }

  function show(answer) {
    if (!answer)
      return fill(root, emptyCard("No history yet", "The first five-minute bin will appear here when it closes."));
    const { station } = app;
    const { asked, period, dayUs, bins } = answer;
    const only = chosen(station, asked);
    const types = only ? [{ ...only, seconds: period.present_s }] : presence.hourlyTypes(station, period);
    const tint = only?.tint ?? "--any";
    const pickDay = (dayUs) => go({ day: inAddress(dayUs) });
    const filter = (part, name, pressed, content) => {
      const onclick = () => go({ type: null, group: null, [part]: pressed ? null : name });
      const properties = {
        id: `${part}-${name}`,
        title: `Show only this ${part}`,
        ariaPressed: String(pressed),
        onclick,
      };
      return el("button", properties, content);
    };
    const labels = new Set([...period.labels, asked.label].filter(Boolean));
    const groups = period.groups.filter(({ group, heard }) => heard || group === asked.group);
    const legend = el(
      "div.row",
      groups.map(({ group }) =>
        filter("group", group, group === asked.group, group === asked.group ? groupTag(group) : groupName(group)),
      ),
      [...labels].map((label) => filter("type", label, label === asked.label, tag(station, label))),
      el("div.row.soft", stateKey(period, only)),
    );
    const several = period.days > 1;
    const noiseKey = el("span.row", key("--soft", "Threshold, peak to peak"), key("--any", "Background"));
    const focused = document.activeElement?.id;
    fill(
      root,
      el("section.card", periodBar(asked, period, dayUs), figures(period, only), warnings(period)),
      several &&
        card(
          "Every hour",
          "UTC. Choose a day to see its bins below.",
          legend,
          presence.calendar(period, types, dayUs, pickDay),
        ),
      dayCard(period, dayUs, bins, !several && legend, only),
      several &&
        el(
          "div.pair",
          card("Hours each day", key(tint, only?.name ?? "With any type"), presence.byDay(period, tint, pickDay)),
          card("By hour of day, UTC", "% of the time listened", presence.byHourOfDay(period, types)),
        ),
      period.voyage && card("Ship's track", voyageKey(period.voyage), voyageChart(app, period.voyage, tint)),
      period.groups.length > 0 && groupsCard(period),
      encountersCard(app, period),
      card(`Noise, ${format.unit(period.level_reference)}`, noiseKey, presence.noise(period)),
    );
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  const followAddress = whenChanged(["days", "start", "day", "type", "group"], refresh);
  return {
    update() {
      followAddress();
      followBin(app);
    },
    refresh() {
      refresh();
      refreshBin();
    },
  };
}
