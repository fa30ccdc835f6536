// How the groups of toothed whales are coloured.
import { groupName, key } from "./types.js";

export const GROUPS = ["dolphin", "nbhf", "beaked", "sperm"]; // in the server's order

export const groupColour = (group) => `--group-${GROUPS.indexOf(group)}`;

export const groupTag = (group) => key(groupColour(group), groupName(group));
