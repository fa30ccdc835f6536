// Building blocks of the page. Strings always become text nodes, never markup.

/** `el("p.soft", {title: "..."}, "text", child)`; the properties are optional, and empty children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A function that refills `element` only when its argument has changed, which keeps focus and selection. */
export function redrawn(element, build) {
  let shown;
  return (value) => {
    const key = JSON.stringify(value);
    if (key !== shown) fill(element, build(value));
    shown = key;
  };
}

export function card(title, note, ...children) {
  return el("section.card", el("div.row.spread", el("h2", title), note && el("span.soft", note)), children);
}

export const emptyCard = (title, text) => el("section.card.empty", el("h2", title), el("p.soft", text));

export const figure = (caption, content) => el("figure", el("figcaption", caption), content);

export const link = (text, onclick) => el("button.link", { type: "button", onclick }, text);

/** A list of the [name, value] pairs that have a value. */
export function terms(style, pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return el(
    `dl.${style}`,
    known.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

export function table(heads, rows) {
  const head = el(
    "thead",
    el(
      "tr",
      heads.map((name) => el("th", name)),
    ),
  );
  const body = el(
    "tbody",
    rows.map((cells) =>
      el(
        "tr",
        cells.map((cell) => el("td", cell)),
      ),
    ),
  );
  return el("div.scroll", el("table", head, body));
}

export function select(properties, options, value) {
  const element = el(
    "select",
    properties,
    options.map(([value, text]) => el("option", { value }, text)),
  );
  element.value = value;
  return element;
}

export const field = (name, control) => el("label.field", el("span.soft", name), control);

/** A form that gives its values to `submit`, and says whether they were saved. */
export function form(controls, action, submit) {
  const [button, answer] = [el("button.primary", action), el("output")];
  const element = el("form", controls, button, answer);
  let typed = false; // since the last submit, so that "Saved." never stands under text that is not
  element.oninput = () => {
    typed = true;
    fill(answer);
  };
  element.onsubmit = async (event) => {
    typed = false;
    event.preventDefault();
    button.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(element)), element);
      fill(answer, !typed && "Saved.");
    } catch (error) {
      fill(answer, el("span.bad", `Not saved: ${error.message}`));
    }
    button.disabled = false;
  };
  return element;
}
