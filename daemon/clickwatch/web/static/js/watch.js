// The card on Now that says what the alarm watches for, and logs what the ship does about it.
import { alertChoices, isSoundBlocked, typeChoices } from "./alerts.js";
import { write } from "./api.js";
import { card, el, fill, redrawn, setText } from "./dom.js";
import { ACTIONS } from "./entries.js";
import * as format from "./format.js";
import { groupName, nameOf } from "./types.js";

const ALL_GROUPS = 4;

const capital = (text) => text[0].toUpperCase() + text.slice(1);

function stateInWords(station, isCurrent) {
  const { status, last_alarm, now_us, listening } = station.live;
  if (!isCurrent) return ["Not known", ""];
  if (!status.alarm) return ["Off", "This station raises no alarm."];
  const { groups, types, quiet_s, standing } = status.alarm;
  const names = groups.length === ALL_GROUPS ? ["any toothed whale"] : groups.map(groupName);
  const rule = `Rises for ${format.list([...names, ...types.map((label) => nameOf(station, label))])}`;
  const detail = `${rule}, and clears after ${format.duration(quiet_s)} of quiet listening.`;
  if (standing.length) return ["Raised", detail];
  if (!listening) return ["Not listening", detail];
  return [last_alarm?.all_clear ? `None since ${format.since(last_alarm.time_us, now_us)}` : "None raised", detail];
}

export function watchCard(app, isCurrent) {
  const [state, rule, blocked, logged, types] = [el("b"), el("p.soft"), el("p.soft"), el("p.soft"), el("div.row")];
  const failure = el("output.bad");
  async function log(action) {
    try {
      await write(app.station, "operation", { action });
      fill(failure);
    } catch (error) {
      fill(failure, `Not saved: ${error.message}`);
    }
  }
  const buttons = ACTIONS.map((action) => el("button", { type: "button", onclick: () => log(action) }, capital(action)));
  const operations = app.station.store !== null && [el("h3", "Log"), el("div.operations", buttons), logged, failure];
  const chimes = el("details", el("summary", "Also alert me to a type"), types);
  const element = card("Alarm", state, rule, alertChoices(), blocked, chimes, operations);
  const showTypes = redrawn(types, () => typeChoices(app.station));
  element.update = () => {
    const { operation, now_us } = app.station.live;
    const [title, detail] = stateInWords(app.station, isCurrent());
    setText(state, title);
    setText(rule, detail);
    setText(blocked, isSoundBlocked() ? "Sound starts once you have touched the page." : "");
    const when = operation && format.since(operation.time_us, now_us ?? 0);
    setText(logged, operation ? `${capital(operation.action)} at ${when}.` : "");
    showTypes([app.station.types, app.station.colours]);
  };
  return element;
}
