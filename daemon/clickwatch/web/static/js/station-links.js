// A link for each station, with its state. Links are changed in place, so that focus and clicks are never lost.
import { el, setText } from "./dom.js";
import { headline } from "./headline.js";

const nav = document.getElementById("stations");

/** A station that listens but has a problem, such as no GPS fix, must not look like one that is down. */
function stateOf(station, app) {
  const { mood, title } = headline(station, app);
  const problems = mood === "trouble" ? [] : (station.live?.status?.problems ?? []);
  return { mood, title, problem: problems.length > 1 ? `${problems.length} problems` : (problems[0] ?? "") };
}

export function showStationLinks(stations, app, addressOf) {
  while (nav.children.length > stations.length) nav.lastChild.remove();
  while (nav.children.length < stations.length) nav.append(el("a", el("b"), el("span.soft"), el("span.problem")));
  stations.forEach((station, index) => {
    const link = nav.children[index];
    const { mood, title, problem } = stateOf(station, app);
    Object.assign(link, { className: `station ${mood}`, href: addressOf(index), ariaCurrent: String(index === app.index) });
    [station.name, title, problem].forEach((text, at) => setText(link.children[at], text));
  });
}
