// The Review view: the queue, the gallery of types and the operator's log, one at a time.
import { address, hrefWith, whenChanged } from "./address.js";
import { followBin, refreshBin } from "./bin.js";
import { el, fill } from "./dom.js";
import { galleryView } from "./gallery.js";
import { logView } from "./log.js";
import { queueView } from "./queue.js";

const PARTS = new Map([
  ["Queue", queueView],
  ["Types", galleryView],
  ["Log", logView],
]);

function authorField() {
  const input = el("input", {
    maxLength: 100,
    placeholder: "the dashboard's user",
    value: localStorage.getItem("author") ?? "",
    oninput: () => localStorage.setItem("author", input.value.trim()),
    onkeydown: ({ key }) => key === "Enter" && input.blur(),
  });
  return el("label.author", el("span.soft", "Your name"), input);
}

export function reviewView(root, app) {
  const links = [...PARTS.keys()].map((name) => el("a", name));
  const top = el("div.row.spread", el("nav.parts", { ariaLabel: "Parts of Review" }, links), authorField());
  const chosen = () => (PARTS.has(address().part) ? address().part : "Queue");
  let part;

  function open() {
    const body = el("div.stack");
    fill(root, top, body);
    part = PARTS.get(chosen())(body, app);
  }
  open();
  const followPart = whenChanged(["part"], () => {
    open();
    part.refresh();
  });

  return {
    update() {
      for (const link of links) {
        Object.assign(link, { href: hrefWith({ part: link.text }), ariaCurrent: String(link.text === chosen()) });
      }
      followPart();
      part.update?.();
      followBin(app);
    },
    refresh() {
      part.refresh();
      refreshBin();
    },
  };
}
