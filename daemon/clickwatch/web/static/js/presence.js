// Charts of a period: its calendar, presence by day and by hour of day, and noise.
import { chart, colour, hatching, line } from "./chart.js";
import * as format from "./format.js";
import { DAY_US, HOUR_US } from "./format.js";
import { colourOf, nameOf } from "./types.js";

export const sum = (values) => values.reduce((total, value) => total + value, 0);
const upTo = (length) => Array.from({ length }, (_, index) => index);

/** How much of a cell the time heard fills. True to scale, a recorder's duty cycle would look like a gap. */
export const heardShare = (share) => (share ? 0.6 + 0.4 * Math.min(1, share) : 0);

/** Each type's name, colour and seconds in every hour of the period. The server sends only the hours that have some. */
export function hourlyTypes(station, period) {
  return period.types.map(({ label, hours, seconds }) => {
    const all = new Float32Array(24 * period.days);
    hours.forEach((hour, index) => (all[hour] = seconds[index]));
    return { name: nameOf(station, label), tint: colourOf(station, label), seconds: all };
  });
}

function dayAxis({ start_us, days }) {
  const text = (day) => (Number.isInteger(day) ? format.shortDay : format.minute)(start_us + day * DAY_US);
  return { range: [0, days], incrs: [1, 2, 7, 14, 28, 56, 91, 182], space: 60, text };
}

/** A cell for each hour. The time heard is shared out among its states; what is left stays hatched. */
export function calendar(period, types, chosenDayUs, pickDay) {
  const { start_us, days, effort_s, masked_s, present_s, possible_s, other_s } = period;
  function paint(context, X, Y) {
    const [silent, masked, hatch] = [colour("--silent"), colour("--masked"), hatching(context)];
    const [possible, other, ...tints] = ["--unknown", "--other", ...types.map(({ tint }) => tint)].map(colour);
    const wide = X(1) - X(0) > 12 * devicePixelRatio;
    const gap = wide ? Math.round(devicePixelRatio) : 0;
    effort_s.forEach((effort, hour) => {
      const atUs = start_us + hour * HOUR_US;
      if (atUs + HOUR_US <= period.first_us || atUs >= period.last_us) return;
      const [left, top] = [X(Math.floor(hour / 24)), Y(hour % 24)].map(Math.round);
      const [width, height] = [
        Math.round(X(Math.floor(hour / 24) + 1)) - left - gap,
        Math.round(Y((hour % 24) + 1)) - top - gap,
      ];
      let used = 0;
      function add(style, share) {
        const room = (wide ? width : height) - used;
        const length = Math.min(room, Math.ceil(share * (room + used))); // rounded up, so a single bin shows
        if (length <= 0) return;
        context.fillStyle = style;
        if (wide) context.fillRect(left + used, top, length, height);
        else context.fillRect(left, top + used, width, length);
        used += length;
      }
      const typeTotal = sum(types.map(({ seconds }) => seconds[hour]));
      const scale = effort && heardShare(effort / 3600) / effort;
      if (typeTotal)
        types.forEach(({ seconds }, at) => add(tints[at], (seconds[hour] / typeTotal) * present_s[hour] * scale));
      add(possible, possible_s[hour] * scale);
      const rest = effort - present_s[hour] - possible_s[hour];
      const maskedOnly = Math.min(masked_s[hour], rest);
      const otherOnly = Math.min(other_s[hour], rest - maskedOnly);
      add(other, otherOnly * scale);
      add(masked, maskedOnly * scale);
      add(silent, (rest - maskedOnly - otherOnly) * scale);
      add(hatch, 1);
    });
    const chosen = (chosenDayUs - start_us) / DAY_US;
    Object.assign(context, { strokeStyle: colour("--ink"), lineWidth: 1.5 * devicePixelRatio });
    context.strokeRect(X(chosen), Y(0) + 1, X(1) - X(0) - gap, Y(24) - Y(0) - 2);
  }
  function describe(x, y) {
    const hour = 24 * Math.floor(x) + Math.floor(y);
    const facts = [
      effort_s[hour] ? `listened ${format.duration(effort_s[hour])}` : "not listening",
      masked_s[hour] && `masked ${format.duration(masked_s[hour])}`,
      ...types.map(({ name, seconds }) => seconds[hour] && `${name} ${format.duration(seconds[hour])}`),
      possible_s[hour] && `not compared ${format.duration(possible_s[hour])}`,
      other_s[hour] && `other animals ${format.duration(other_s[hour])}`,
    ];
    return `${format.moment(start_us + hour * HOUR_US)} UTC: ${facts.filter(Boolean).join(", ")}`;
  }
  const grid = { show: false };
  return chart({
    title: "Types and effort in each hour of each day",
    height: 322,
    x: { ...dayAxis(period), grid },
    y: {
      range: [0, 24],
      scale: { dir: -1 },
      splits: [0, 6, 12, 18, 24],
      text: (hour) => `${format.twoDigits(hour)}:00`,
      grid,
      size: 46,
    },
    paint,
    describe,
    pick: (x) => pickDay(start_us + Math.min(days - 1, Math.floor(x)) * DAY_US),
  });
}

export function byDay(period, tint, pickDay) {
  const daily = (seconds) => upTo(period.days).map((day) => sum(seconds.slice(24 * day, 24 * day + 24)) / 3600);
  const [effort, masked, present] = [period.effort_s, period.masked_s, period.present_s].map(daily);
  const share = period.days > 62 ? 1 : 0.85;
  const hours = (values, x) => format.duration(3600 * values[Math.floor(x)]);
  return chart({
    title: "Hours listened, masked and with types, by day",
    height: 190,
    x: dayAxis(period),
    y: { range: [0, Math.max(0.01, ...effort)], incrs: [0.002, 0.01, 0.05, 0.1, 0.5, 1, 2, 6, 12] },
    paint(context, X, Y) {
      const bars = (name, from, to) => {
        context.fillStyle = colour(name);
        to.forEach((top, day) => context.fillRect(X(day), Y(top), X(share) - X(0), Y(from?.[day] ?? 0) - Y(top)));
      };
      // Masking hangs from the top of the effort, so that it and the types never hide each other.
      bars("--silent", null, effort);
      bars(
        "--masked",
        effort.map((hours, day) => hours - masked[day]),
        effort,
      );
      bars(tint, null, present);
    },
    describe: (x) =>
      `${format.day(period.start_us + Math.floor(x) * DAY_US)}: ${hours(present, x)} of ${hours(effort, x)} listened`,
    pick: (x) => pickDay(period.start_us + Math.floor(x) * DAY_US),
  });
}

export function byHourOfDay(period, types) {
  const folded = (seconds) => upTo(24).map((hour) => sum(upTo(period.days).map((day) => seconds[24 * day + hour])));
  const effort = folded(period.effort_s);
  const shares = types.map(({ seconds }) =>
    folded(seconds).map((time, hour) => (effort[hour] ? (100 * time) / effort[hour] : null)),
  );
  const style = ({ tint }) => line(tint, { points: { show: true, size: 4, fill: colour(tint) } });
  return chart({
    title: "Share of time listened with each type, by hour of day",
    height: 190,
    x: { range: [0, 24], splits: [0, 6, 12, 18, 24], text: (hour) => format.twoDigits(hour) },
    y: { range: [0, 1.1 * Math.max(1, ...shares.flat())] },
    data: [upTo(24).map((hour) => hour + 0.5), ...shares],
    series: types.length ? types.map(style) : [],
    describe: (x) => types.map(({ name }, at) => `${name} ${Math.round(shares[at][Math.floor(x)])} %`).join(", "),
  });
}

export function noise(period) {
  const points = { show: period.days <= 2, size: 5, fill: colour("--card") };
  return chart({
    title: "Background noise and detection threshold",
    height: 190,
    x: period.days > 2 ? dayAxis(period) : { ...dayAxis(period), incrs: [1 / 8, 1 / 4, 1 / 2] },
    y: { range: (_, low, high) => [low - 3, high + 3] },
    data: [upTo(24 * period.days).map((hour) => (hour + 0.5) / 24), period.threshold_db, period.noise_db],
    series: [line("--soft", { width: 1, points }), line("--any", { width: 1.5, points })],
  });
}
