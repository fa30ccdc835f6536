// How the groups of toothed whales are coloured.
import { GROUPS as NAMES, groupName, key } from "./types.js";

export const GROUPS = Object.keys(NAMES); // in the server's order

export const groupColour = (group) => `--group-${GROUPS.indexOf(group)}`;

export const groupTag = (group) => key(groupColour(group), groupName(group));
