// The gallery of types, each with a form to name it.
import { latest, read, write } from "./api.js";
import { binLink } from "./bin.js";
import { typeCard } from "./cluster.js";
import { el, emptyCard, field, fill, form, redrawn } from "./dom.js";
import * as format from "./format.js";

const text = (name) => el("input", { name, maxLength: 100 });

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
    type.checked && `${type.checked} checked`,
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
        type.examples_us.map((us) => binLink(us)),
      ),
    naming,
  );
}

export function galleryView(root, app) {
  const [gallery, trouble] = [el("div.pair"), el("div.stack")];
  const namings = new Map(); // The forms outlive their cards, so that a closing bin never wipes what is being typed.
  fill(root, trouble, gallery);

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

  function show(types) {
    const focused = document.activeElement;
    fill(trouble);
    showGallery([types, app.station.types]);
    focused?.focus({ preventScroll: true });
  }

  const fail = (error) => fill(trouble, el("p.warning", `The store cannot be read: ${error.message}`));
  return { refresh: latest(() => read(app.station, "gallery"), show, fail) };
}
