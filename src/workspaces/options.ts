/** What a cleaning takes, and its checks. An unknown or mistyped option is refused: it may be a misspelt `dryRun`. */
import { z } from "zod";
import type { UnwindEvent } from "../core/report/events.js";
import { suggest } from "../core/text.js";
import { durationOption, usageError } from "../core/usage.js";
import { NAMESPACE_NAME } from "../kubernetes/objects/kinds.js";
import { checkPodSettings, type PodSettings } from "../kubernetes/objects/pod-settings.js";
import { parseKeep } from "./keep-globs.js";
import type { WorkspacesReport } from "./report.js";

/** Where workspaces and their files are. The service's operator sets these, and its callers can't. */
export interface CleanerSettings {
  /** A path, or the contents. By default it is found as `kubectl` finds it. */
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Classic Che's API, such as `https://che.example.com/api`. DevWorkspaces count wherever the cluster has them. */
  readonly cheUrl?: string;
  /** Whose a namespace is, unless Che's annotation says. By default `{username}-che`; `{userid}` works too. */
  readonly namespaceTemplate?: string;
  /** The annotation in which Che names a namespace's user. By default `che.eclipse.org/username`. */
  readonly userAnnotation?: string;
  /** By default, those that classic Che and the DevWorkspace operator use. */
  readonly claims?: readonly string[];
  /** A mounted folder to sweep instead of claims, such as `/volumes/{namespace}`. */
  readonly volumeDir?: string;
  /** For the pod that mounts a claim: any image with `node`. */
  readonly image?: string;
  /** Added to that pod. */
  readonly podSettings?: PodSettings;
  /** Who owns the files. By default as the DevWorkspace operator has it: its config's, OpenShift's, or 1234. */
  readonly runAsUser?: number;
  /** Workspaces at once, in each namespace. By default 32. */
  readonly concurrency?: number;
  /** How long another cleaning of the namespace is waited for. By default `30s`. */
  readonly lockWait?: string;
}

/** Whose workspaces to clean, and how. */
export interface CleanRequest {
  readonly user?: string;
  /** With `user`, it must be that user's. */
  readonly namespace?: string;
  /** Every user. */
  readonly all?: boolean;
  /** With `all`: only namespaces that match this label selector. */
  readonly selector?: string;
  /** Stop and delete every workspace. Otherwise only orphan folders go. */
  readonly deleteAllWorkspaces?: boolean;
  /** With `all`: pass over a user whose workspaces run, and list them, instead of failing. */
  readonly skipRunning?: boolean;
  readonly dryRun?: boolean;
  /** Globs of entries to spare, separated by `|`. */
  readonly keep?: string;
  /** For each namespace. By default `10m`. */
  readonly timeout?: string;
  /** For `cheUrl`: the user's own, or that of an administrator of Che. By default `UNWIND_CHE_TOKEN`. */
  readonly cheToken?: string;
  readonly signal?: AbortSignal;
  readonly onEvent?: (event: UnwindEvent) => void;
  /** Gets a dry run's report, unless that has nothing to delete. False cancels; only what it shows is deleted. */
  readonly confirm?: (plan: WorkspacesReport) => boolean | Promise<boolean>;
}

export type CleanWorkspacesOptions = CleanerSettings & CleanRequest;

const text = z.string("it must be text").min(1, "it is empty");
const flag = z.boolean("it must be true or false");
const callback = z.custom((value) => typeof value === "function", "it must be a function");
const integer = (min: number, max: number): z.ZodType => {
  const message = `it must be a whole number from ${min} to ${max}`;
  return z.int(message).min(min, message).max(max, message);
};
const isPlainUrl = (url: string): boolean => /^https?:\/\/[^@?#]+$/.test(url) && URL.canParse(url);

const NAMESPACE_TEMPLATE = /^(?!.*(\{\w+\}).*\1)([-a-z0-9]*\{user(name|id)\})+[-a-z0-9]*$/;

const SETTINGS_SHAPE = {
  kubeconfig: text,
  context: text,
  image: text,
  lockWait: text,
  env: z.custom((value) => typeof value === "object", "it must be an object"),
  cheUrl: text.refine(isPlainUrl, "it must be an http or https URL, without credentials or a query"),
  namespaceTemplate: text.regex(NAMESPACE_TEMPLATE, "it must be a name with {username} or {userid} in it, each once"),
  userAnnotation: text.regex(/^[-\w./]+$/, "it must be an annotation's key"),
  podSettings: z.unknown(),
  claims: z
    .array(text.regex(/^[a-z0-9][-.a-z0-9]{0,252}$/, "it is not a valid claim name"), "it must be a list")
    .min(1),
  volumeDir: text.refine((dir) => !/[{}<>]/.test(dir.replaceAll("{namespace}", "")), "only {namespace} is filled in"),
  runAsUser: integer(0, 2 ** 31 - 1),
  concurrency: integer(1, 1000),
} satisfies Record<keyof CleanerSettings, z.ZodType>;

const REQUEST_SHAPE = {
  selector: text,
  timeout: text,
  all: flag,
  deleteAllWorkspaces: flag,
  skipRunning: flag,
  dryRun: flag,
  onEvent: callback,
  confirm: callback,
  user: text.regex(/^(?!\.+$)[^\p{Cc}/]{1,255}$/u, "it is not a valid user name"),
  namespace: text.regex(NAMESPACE_NAME, "it is not a valid namespace name"),
  keep: z.string("it must be text"),
  cheToken: text,
  signal: z.instanceof(AbortSignal),
} satisfies Record<keyof CleanRequest, z.ZodType>;

const SEE_HELP = "See `unwind workspaces --help`.";
const MAX_TIMEOUT_MS = 86_400_000;

function checkOptions(options: CleanWorkspacesOptions): void {
  const shape: Record<string, z.ZodType> = { ...SETTINGS_SHAPE, ...REQUEST_SHAPE };
  for (const [name, value] of Object.entries(options ?? {})) {
    if (!Object.hasOwn(shape, name))
      throw usageError(name, "there is no such option", suggest(name, Object.keys(shape)));
    const issue = shape[name]?.optional().safeParse(value).error?.issues[0];
    if (issue) throw usageError(name, issue.message, SEE_HELP);
  }
}

export interface ParsedRequest {
  readonly keep: (name: string) => boolean;
  readonly timeout: number;
  readonly lockWait: number;
  readonly cheToken: string;
}

export const concurrencyOf = ({ concurrency }: CleanerSettings): number => concurrency ?? 32;

const lockWaitOf = ({ lockWait }: CleanerSettings): number => durationOption("lockWait", lockWait, 0) ?? 30_000;

/** `manyNamespaces`: these settings will be used for more than one namespace. */
export function checkSettings(settings: CleanerSettings, manyNamespaces: boolean): void {
  checkOptions(settings);
  lockWaitOf(settings);
  checkPodSettings(settings.podSettings ?? {});
  if (settings.volumeDir === undefined) return;
  if (settings.claims) throw usageError("volumeDir", "claims are named too", "Give the claims or the folder.");
  if (manyNamespaces && !settings.volumeDir.includes("{namespace}")) {
    throw usageError(
      "volumeDir",
      "all users would share it, and lose each other's files",
      "Put {namespace} in the path.",
    );
  }
}

export function parseRequest(settings: CleanerSettings, request: CleanRequest): ParsedRequest {
  checkOptions(request);
  const { user, namespace, all = false, selector, keep = "" } = request;
  if (all === Boolean(user ?? namespace)) {
    const cause = all ? "all users are named too" : "nobody is named";
    throw usageError("user", cause, "Give --user, --namespace or both, or else --all.");
  }
  if (selector && !all) throw usageError("selector", "it chooses among all users", "Add --all.");
  if (request.skipRunning && !all) throw usageError("skipRunning", "it passes over some of all users", "Add --all.");
  if (request.skipRunning && request.deleteAllWorkspaces) {
    throw usageError("skipRunning", "--delete-all-workspaces stops running workspaces", "Give one or the other.");
  }
  checkSettings(settings, all);
  const cheToken = (request.cheToken ?? (settings.env ?? process.env).UNWIND_CHE_TOKEN ?? "").trim();
  if (settings.cheUrl && !/^[!-~]+$/.test(cheToken)) {
    throw usageError("cheUrl", "there is no usable token for it", "Set UNWIND_CHE_TOKEN, or pass `cheToken`.");
  }
  const timeout = Math.min(durationOption("timeout", request.timeout) ?? 600_000, MAX_TIMEOUT_MS);
  return { keep: parseKeep(keep), timeout, lockWait: lockWaitOf(settings), cheToken };
}
