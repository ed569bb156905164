/**
 * The `ends/v1` record: a destroy's message in the stack's history, which lists the endpoints that went with the stack.
 * Later runs take it as proof that those are gone, so its format is versioned.
 */
import { createHash } from "node:crypto";
import type { Edit } from "../state/edits.js";
import type { HistoryEntry, InspectedStack } from "../state/inspected-stack.js";
import { isDeleted, resourcesOf, type Resource } from "../state/state.js";
import { normalizeAddress } from "./address.js";

const MESSAGE = "unwind destroy";
const ROOT_OUTPUT = "unwind:destroying";

/** An address may come from a secret kubeconfig, and a history isn't encrypted, so only a hash of it is written. */
const fingerprint = (url: string): string =>
  createHash("sha256").update(normalizeAddress(url)).digest("hex").slice(0, 16);

export const destroyMessage = (ended: readonly string[]): string =>
  ended.length === 0 ? MESSAGE : `${MESSAGE}; ends/v1: ${[...new Set(ended.map(fingerprint))].join(" ")}`;

const lists = (message: unknown, url: string): boolean =>
  typeof message === "string" &&
  message.startsWith(`${MESSAGE}; ends/v1: `) &&
  message.split(" ").includes(fingerprint(url));

export const recordsEndOf = (entry: HistoryEntry, url: string): boolean =>
  entry.kind === "destroy" && entry.result === "succeeded" && lists(entry.message, url);

const isRoot = ({ type }: Resource): boolean => type === "pulumi:pulumi:Stack";

/**
 * After we delete a namespace, the state no longer shows that this stack hosted a service. So the same edit puts the
 * record on the stack's root resource, for a rerun to find.
 */
export const recordEndedEndpoints =
  (ended: readonly string[]): Edit =>
  (state) => {
    const mark = (it: Resource): Resource => ({
      ...it,
      outputs: { ...it.outputs, [ROOT_OUTPUT]: destroyMessage(ended) },
    });
    return ended.length > 0
      ? { ...state, resources: resourcesOf(state).map((it) => (isRoot(it) ? mark(it) : it)) }
      : state;
  };

export const hasBegunToEnd = ({ state }: InspectedStack, url: string): boolean =>
  resourcesOf(state).some((it) => isRoot(it) && lists(it.outputs?.[ROOT_OUTPUT], url));

/** Whether the stack's destroy deletes anything that could be this service, or has begun to. */
export const mayHold = (stack: InspectedStack, url: string): boolean =>
  resourcesOf(stack.state).some(isDeleted) || hasBegunToEnd(stack, url);
