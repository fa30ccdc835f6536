// The operator's log: new entries, and correcting and withdrawing old ones.
import { latest, read, write } from "./api.js";
import { binLink } from "./bin.js";
import { card, el, field, fill, form, link, redrawn, select, table } from "./dom.js";
import { ACTIONS, entryText } from "./entries.js";
import * as format from "./format.js";
import { tag } from "./types.js";

const LISTED = 200;
const STATES = [
  ["true", "On effort"],
  ["false", "Off effort"],
];

const text = (name, value, more) => el("input", { name, defaultValue: value ?? "", maxLength: 100, ...more });
const timeField = (label, name, value, required = true) =>
  field(label, text(name, value, { placeholder: "YYYY-MM-DD hh:mm", required }));
const nowField = () => timeField("Time, UTC, if not now", "time", "", false);
const noteField = (value) => field("Note", text("note", value, { maxLength: 1000 }));
const sightingFields = ({ species, group_size } = {}) => [
  field("Species", text("species", species, { required: true })),
  field("Group size", text("group_size", group_size, { type: "number", min: 1 })),
];
const withSize = (values) => ({ ...values, group_size: values.group_size ? Number(values.group_size) : null });

function correctionForm(entry, amend) {
  const time = `${format.isoDay(entry.time_us)} ${format.second(entry.time_us)}`;
  const actions = ACTIONS.map((action) => [action, action]);
  const [fields, typed] = {
    effort: () => [
      field("State", select({ name: "on" }, STATES, entry.on)),
      (all) => ({ ...all, on: all.on === "true" }),
    ],
    sighting: () => [sightingFields(entry), withSize],
    operation: () => [field("Operation", select({ name: "action" }, actions, entry.action)), (all) => all],
  }[entry.topic]();
  // The field shows whole seconds, so sending it back unchanged would move the entry.
  const submit = (values) => amend(entry, typed({ ...values, time: values.time === time ? "" : values.time }));
  return form([fields, timeField("Time, UTC", "time", time), noteField(entry.note)], "Save correction", submit);
}

function origin({ author, entered_us, amended_by, amended_us, withdrawn }) {
  const by = (what, who, us) => us && el("div", `${what} by ${who}, ${format.moment(us)}`);
  return el(
    "div.soft",
    by("Entered", author, entered_us),
    by(withdrawn ? "Withdrawn" : "Corrected", amended_by, amended_us),
  );
}

export function logView(root, app) {
  const [entries, editor, trouble, effortState] = [el("div.stack.log"), el("div.stack"), el("div.stack"), el("span")];
  let onEffort = false;
  let count = LISTED;
  const fail = (error) => fill(trouble, el("p.warning", { role: "alert" }, error.message));

  const logged = (topic, typed) => async (values, element) => {
    await write(app.station, topic, typed?.(values) ?? values);
    element.reset();
    await refresh();
  };
  const toggled = (values) => ({ ...values, on: !onEffort });
  const effortForm = form([nowField(), noteField()], "Go on effort", logged("effort", toggled));
  const stretch = [timeField("Off effort from, UTC", "time"), timeField("Until", "until"), noteField()];
  const forgotten = el(
    "details",
    el("summary", "Enter a forgotten stretch off effort"),
    form(stretch, "Add stretch", logged("off-effort")),
  );
  const sightingForm = form([sightingFields(), nowField(), noteField()], "Log sighting", logged("sighting", withSize));
  fill(
    root,
    el("div.pair", card("Survey effort", effortState, effortForm, forgotten), card("Sighting", null, sightingForm)),
    editor,
    trouble,
    card("Log", null, entries),
  );

  async function amend(entry, fields) {
    await write(app.station, "amendment", { entry: entry.seq, ...fields });
    if (editor.dataset.entry === String(entry.seq)) fill(editor);
    await refresh();
  }

  function edit(entry) {
    const cancel = link("Cancel", () => fill(editor));
    fill(editor, card(`Correct entry ${entry.seq}`, cancel, correctionForm(entry, amend)));
    editor.dataset.entry = entry.seq;
    editor.querySelector("input, select").focus();
  }

  function row(entry) {
    const { topic, types_heard: labels, withdrawn } = entry;
    const heard = !labels
      ? "not listening"
      : labels.length
        ? labels.map((label) => tag(app.station, label))
        : "no type";
    const toggle = link(withdrawn ? "Restore" : "Withdraw", () => amend(entry, { withdrawn: !withdrawn }).catch(fail));
    return [
      binLink(entry.time_us),
      el(withdrawn ? "s" : "span", entryText(entry)),
      el("div.row.changes", !withdrawn && link("Correct", () => edit(entry)), toggle),
      topic === "sighting" && heard,
      origin(entry),
      entry.note,
    ];
  }

  const showEntries = redrawn(entries, ([log]) => {
    if (!log.count) return el("p.soft", "Nothing has been logged.");
    const more =
      log.count > log.entries.length && el("button", { onclick: () => refresh((count += LISTED)) }, "Earlier entries");
    return [table(["Time, UTC", "Entry", "", "Heard then", "Who", "Note"], log.entries.map(row)), more];
  });

  function show(log) {
    onEffort = log.on_effort;
    fill(trouble);
    fill(effortState, onEffort === null ? "Not marked yet" : onEffort ? "On effort" : "Off effort");
    fill(effortForm.querySelector("button"), onEffort ? "Go off effort" : "Go on effort");
    showEntries([log, app.station.types]);
  }

  const refresh = latest(() => read(app.station, `log?count=${count}`), show, fail);
  return { refresh };
}
