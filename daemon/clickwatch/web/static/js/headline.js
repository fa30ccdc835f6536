// A station's state in plain words. "Nothing heard" and "not listening" must never read alike.
import * as format from "./format.js";
import { groupName, nameOf, sourceName } from "./types.js";

const trouble = (title, detail) => ({ mood: "trouble", title, detail });

/** `{mood, title, detail}`, where the mood is clicking, quiet or trouble. */
export function headline(station, { connected, refusal }) {
  const { live } = station;
  if (refusal) return trouble("Not allowed", `The dashboard refuses this page: ${refusal}. What is shown is old.`);
  if (!connected) return trouble("No connection", "The dashboard's server does not answer. What is shown is old.");
  if (!live) return { mood: "quiet", title: "Stored results", detail: "No live feed was given for this store." };
  if (live.error) return trouble("Cannot follow the station", live.error);
  if (live.silent_s === null) return trouble("No answer yet", `Waiting for a station at ${live.endpoint}.`);
  const when = (us) => format.since(us, live.now_us ?? us);
  if (live.stale) {
    const heard = live.now_us ? ` Its audio had reached ${format.moment(live.now_us)} UTC.` : "";
    return trouble(
      `No word for ${format.duration(live.silent_s)}`,
      `The station has stopped or is out of reach.${heard}`,
    );
  }
  if (!live.listening) {
    const { gap } = live;
    return trouble("Not listening", gap ? `Since ${when(gap.start_us)}: ${gap.cause}.` : "No audio is arriving.");
  }

  const named = live.heard.filter((label) => label !== "noise").map((label) => nameOf(station, label));
  const clicking = format.list(live.clicking.map((source) => sourceName(station, source)));
  const opened = live.encounter && `Encounter since ${when(live.encounter.start_us)}.`;
  if (live.animals) {
    const { count, count_low, count_high, at_least } = live.animals;
    const title = `${at_least ? "At least " : ""}${format.count(count, "animal")} clicking`;
    const bounds = count_low < count_high && `Could be ${count_low} to ${count_high}.`;
    const detail = [opened, bounds].filter(Boolean).join(" ");
    return { mood: "clicking", title: clicking ? `${title}: ${clicking}` : title, detail };
  }
  if (clicking) return { mood: "clicking", title: `Clicking: ${clicking}`, detail: opened || "" };
  const input = live.status?.channels?.[0]?.state ?? "ok";
  if (input !== "ok") return trouble("Cannot hear well", `The input is ${input}, so silence says nothing about animals.`);
  const { standing = [], inaudible = {} } = live.status?.alarm ?? {};
  const lost = standing.find(({ kind }) => kind === "input");
  if (lost) return trouble("Cannot hear well", `Silence says nothing about animals: ${lost.cause}.`);
  const hidden = Object.entries(inaudible).map(([group, reason]) => `${groupName(group)} (${reason})`);
  const lately = named.length ? ` In the last few minutes: ${format.list(named)}.` : "";
  const wasMasked = live.masked ? " Noise masked most of the last bin, so clicks may be missed." : "";
  const masked = hidden.length ? ` Could not be heard now: ${hidden.join("; ")}.` : wasMasked;
  if (opened || standing.length) {
    return { mood: "quiet", title: "No animals at the moment", detail: (opened || "") + lately + masked };
  }
  return { mood: "quiet", title: "Listening, no animals heard", detail: `No encounter is open.${lately}${masked}` };
}
