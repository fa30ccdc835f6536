// An entry of the operator's log, in words.

export const ACTIONS = ["soft start", "full power", "delay", "shutdown"];

export function entryText({ topic, on, species, group_size, action }) {
  if (topic === "effort") return `${on ? "On" : "Off"} effort`;
  if (topic === "operation") return action[0].toUpperCase() + action.slice(1);
  return `Saw ${species}${group_size ? ` (${group_size})` : ""}`;
}
