// The History view: a period of up to a year, and one day of it.
import { latest, read } from "./api.js";
import { binLink } from "./bin.js";
import { dayGrid } from "./day.js";
import { card, el, emptyCard, fill, select, table, terms } from "./dom.js";
import * as format from "./format.js";
import { DAY_US } from "./format.js";
import * as presence from "./presence.js";
import { colourOf, key, tag } from "./types.js";
import { voyageChart } from "./voyage.js";

const LENGTHS = [
  [366, "Up to a year"],
  [92, "Three months"],
  [31, "A month"],
  [7, "A week"],
  [1, "A day"],
];

const effortKey = () => [
  key("--silent", "Listening, no type"),
  key("--masked", "Masked by noise"),
  el("span.tag", el("i.swatch.hatched"), "Not listening"),
];

function figures(period) {
  const effort = presence.sum(period.effort_s);
  const spanUs =
    Math.min(period.last_us, period.start_us + period.days * DAY_US) - Math.max(period.first_us, period.start_us);
  const share = (seconds) => (effort ? format.percent(presence.sum(seconds) / effort) : "–");
  return terms("figures", [
    ["Listened", format.duration(effort)],
    ["Not listening", format.duration(Math.max(0, spanUs / format.SECOND_US - effort))],
    ["Masked", share(period.masked_s)],
    ["With a type", share(period.any_type_s)],
    ["Encounters", format.number(period.encounter_count)],
    ["Clicks", format.number(period.click_count)],
  ]);
}

function warnings({ misdated, open_gap: gap }) {
  const texts = misdated.map((span) => `The clock was wrong from ${span.map(format.moment).join(" to ")}.`);
  if (gap) texts.push(`Nothing has been heard since ${format.moment(gap.start_us)} UTC: ${gap.cause}.`);
  return texts.map((text) => el("p.warning", text));
}

function encountersCard(app, { encounters, encounter_count }) {
  const placed = encounters.some(format.place);
  const rows = encounters.map((each) => [
    binLink(app, each.start_us),
    each.final
      ? format.duration((each.end_us - each.start_us) / format.SECOND_US) + (each.truncated ? ", cut short" : "")
      : "still open",
    each.final && format.animals(each.max_animals, each.at_least),
    each.final && format.number(each.click_count),
    ...(placed ? [format.place(each)] : []),
    each.types.map((label) => tag(app.station, label)),
  ]);
  const heads = ["Start, UTC", "Length", "Most animals", "Clicks in trains", ...(placed ? ["Position"] : []), "Types"];
  const note = encounter_count > rows.length && `The latest ${rows.length} of ${format.number(encounter_count)}`;
  return card("Encounters", note, rows.length ? table(heads, rows) : el("p.soft", "None in this period."));
}

export function historyView(root, app) {
  const wanted = { days: LENGTHS[0][0], startUs: null, dayUs: null, only: null };
  fill(root, emptyCard("Reading the store…"));

  async function load() {
    const period = await read(
      app.station,
      `history/${wanted.days}${wanted.startUs === null ? "" : `/${wanted.startUs}`}`,
    );
    if (!period) return null;
    const within =
      wanted.dayUs !== null && wanted.dayUs >= period.start_us && wanted.dayUs < period.start_us + period.days * DAY_US;
    const lastHeard = Math.floor(Math.max(0, period.effort_s.findLastIndex(Boolean)) / 24);
    const dayUs = within ? wanted.dayUs : period.start_us + lastHeard * DAY_US;
    return { period, dayUs, bins: await read(app.station, `day/${dayUs}`) };
  }

  const refresh = latest(load, show, (error) => fill(root, emptyCard("The history cannot be shown", error.message)));
  const choose = (change) => refresh(Object.assign(wanted, change));
  const step = (id, text, ariaLabel, change) =>
    el("button", { id, ariaLabel, disabled: !change, onclick: () => choose(change) }, text);

  function periodBar({ start_us, days, day_before_us, day_after_us }, dayUs) {
    const lastUs = start_us + (days - 1) * DAY_US;
    const onchange = ({ target }) =>
      choose({
        days: Number(target.value),
        startUs: (wanted.dayUs ?? wanted.startUs) === null ? null : dayUs - Math.floor(target.value / 2) * DAY_US,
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
          day_before_us !== null && { startUs: day_before_us - (wanted.days - 1) * DAY_US },
        ),
        select({ id: "length", ariaLabel: "Length of the period", onchange }, LENGTHS, wanted.days),
        step("later", "›", "Later", day_after_us !== null && { startUs: day_after_us }),
      ),
    );
  }

  function dayCard(period, dayUs, bins, legend) {
    const toDay = (us) => us >= period.start_us && us < period.start_us + period.days * DAY_US && { dayUs: us };
    const steps = period.days > 1 && [
      step("day-before", "‹", "Day before", toDay(dayUs - DAY_US)),
      step("day-after", "›", "Day after", toDay(dayUs + DAY_US)),
    ];
    const note = el("span.row", "Five-minute bins by UTC hour. Choose one to open it.", el("span.row", steps));
    return card(format.day(dayUs), note, legend, dayGrid(app, dayUs, bins, wanted.only));
  }

  function show(answer) {
    if (!answer)
      return fill(root, emptyCard("No history yet", "The first five-minute bin will appear here when it closes."));
    const { station } = app;
    const { period, dayUs, bins } = answer;
    const all = presence.hourlyTypes(period);
    if (!all.some(({ label }) => label === wanted.only)) wanted.only = null;
    const { only } = wanted;
    const types = all.filter(({ label }) => !only || label === only);
    const [seconds, tint] = only ? [types[0].seconds, colourOf(station, only)] : [period.any_type_s, "--any"];
    const pickDay = (dayUs) => choose({ dayUs });
    const filter = ({ label }) => {
      const onclick = () => choose({ only: label === only ? null : label });
      return el(
        "button",
        { id: `only-${label}`, title: "Show only this type", ariaPressed: String(label === only), onclick },
        tag(station, label),
      );
    };
    const legend = el("div.row", all.map(filter), el("div.row.soft", effortKey()));
    const several = period.days > 1;
    const noiseKey = el("span.row", key("--soft", "Threshold, peak to peak"), key("--any", "Background"));
    const trackNote = period.voyage?.groups.length
      ? "Dots: bins with a type. Rings: a group, to port or starboard."
      : "Dots: bins with a type";
    const focused = document.activeElement?.id;
    fill(
      root,
      el("section.card", periodBar(period, dayUs), figures(period), warnings(period)),
      several &&
        card(
          "Every hour",
          "UTC. Choose a day to see its bins below.",
          legend,
          presence.calendar(station, period, types, seconds, dayUs, pickDay),
        ),
      dayCard(period, dayUs, bins, !several && legend),
      several &&
        el(
          "div.pair",
          card(
            "Hours each day",
            only ? tag(station, only) : key(tint, "With any type"),
            presence.byDay(period, seconds, tint, pickDay),
          ),
          card("By hour of day, UTC", "% of the time listened", presence.byHourOfDay(station, period, types)),
        ),
      period.voyage && card("Ship's track", trackNote, voyageChart(app, period.voyage, only)),
      encountersCard(app, period),
      card(`Noise, ${format.unit(period.level_reference)}`, noiseKey, presence.noise(period)),
    );
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  return { refresh };
}
