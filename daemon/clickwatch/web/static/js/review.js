// The Review view: the gallery of types, the operator's log, and the corrections made.
import { latest, read, write } from "./api.js";
import { binLink } from "./bin.js";
import { typeCard } from "./cluster.js";
import { card, el, emptyCard, field, fill, form, redrawn, table } from "./dom.js";
import * as format from "./format.js";
import { tag } from "./types.js";

const text = (name, more) => el("input", { name, maxLength: 100, ...more });
const timeField = () => field("Time, UTC, if not now", text("time", { placeholder: "YYYY-MM-DD hh:mm" }));
const noteField = () => field("Note", text("note", { maxLength: 1000 }));

function namingForm(app, label) {
  const fields = [field("Name", text("name")), field("Species, if known", text("species"))];
  return form(fields, "Save", (values) => write(app.station, "naming", { label, ...values }));
}

function galleryCard(app, type, naming) {
  const facts = [
    type.bins
      ? `${format.count(type.bins, "bin")} · ${format.count(type.click_count, "click")}`
      : "in the library, not heard yet",
    type.modal_ici_s && `interval ${format.interval(type.modal_ici_s)}`,
    type.corrected && `${type.corrected} by correction`,
  ];
  return typeCard(
    app.station,
    type,
    facts,
    type.bins > 0 &&
      el(
        "div.row.soft",
        "Latest, UTC:",
        type.examples_us.map((us) => binLink(app, us)),
      ),
    naming,
  );
}

function logTable(app, entries) {
  const what = ({ topic, on, species, group_size }) =>
    topic === "effort" ? `${on ? "On" : "Off"} effort` : `Saw ${species}${group_size ? ` (${group_size})` : ""}`;
  const heard = ({ topic, types_heard: labels }) =>
    topic === "sighting" &&
    (!labels ? "not listening" : labels.length ? labels.map((label) => tag(app.station, label)) : "no type");
  const rows = entries.map((entry) => [binLink(app, entry.time_us), what(entry), heard(entry), entry.note]);
  return rows.length
    ? table(["Time, UTC", "Entry", "Heard then", "Note"], rows)
    : el("p.soft", "Nothing has been logged.");
}

function correctionTable(app, corrections) {
  const rows = corrections.map(([us, automatic, corrected]) => [
    binLink(app, us),
    automatic ? tag(app.station, automatic) : "none",
    tag(app.station, corrected),
  ]);
  return rows.length
    ? table(["Bin, UTC", "Automatic", "Corrected"], rows)
    : el("p.soft", "None. Open a bin to correct it.");
}

export function reviewView(root, app) {
  const [gallery, entries, corrections, effortState] = [el("div.pair"), el("div"), el("div"), el("span")];
  const namings = new Map(); // The forms outlive their cards, so that a closing bin never wipes what is being typed.
  let onEffort = false;

  const logged = (topic, extra) => async (values, element) => {
    await write(app.station, topic, { ...values, ...extra(values) });
    element.reset();
    await refresh();
  };
  const effortForm = form(
    [timeField(), noteField()],
    "Go on effort",
    logged("effort", () => ({ on: !onEffort })),
  );
  const size = field("Group size", el("input", { name: "group_size", type: "number", min: 1 }));
  const sightingForm = form(
    [field("Species", text("species", { required: true })), size, timeField(), noteField()],
    "Log sighting",
    logged("sighting", ({ group_size }) => ({ group_size: group_size ? Number(group_size) : null })),
  );
  fill(
    root,
    el("div.pair", card("Survey effort", effortState, effortForm), card("Sighting", null, sightingForm)),
    gallery,
    el("div.pair", card("Log", null, entries), card("Corrections", null, corrections)),
  );

  const showGallery = redrawn(gallery, ([types]) => {
    if (!types.length)
      return emptyCard("No types yet", "A type appears here once it is in the library or has been heard.");
    for (const type of types.filter(({ label }) => label !== "unknown")) {
      if (!namings.has(type.label)) namings.set(type.label, namingForm(app, type.label));
      for (const input of namings.get(type.label).querySelectorAll("input"))
        input.defaultValue = type[input.name] ?? "";
    }
    return types.map((type) => galleryCard(app, type, namings.get(type.label)));
  });

  function show([types, log]) {
    const focused = document.activeElement;
    showGallery([types, app.station.types]);
    focused?.focus({ preventScroll: true });
    onEffort = log.on_effort;
    fill(effortState, onEffort === null ? "Not marked yet" : onEffort ? "On effort" : "Off effort");
    fill(effortForm.querySelector("button"), onEffort ? "Go off effort" : "Go on effort");
    fill(entries, logTable(app, log.entries));
    fill(corrections, correctionTable(app, log.corrections));
  }

  const refresh = latest(
    () => Promise.all([read(app.station, "gallery"), read(app.station, "log")]),
    show,
    (error) => fill(entries, el("p.warning", `The store cannot be read: ${error.message}`)),
  );
  return { refresh };
}
