declare const FORCE_WORDS: readonly [
	"environment",
	"protected",
	"locks",
	"pending",
	"unreachable",
	"finalizers",
	"data",
	"leftovers",
	"foreign"
];
type ForceWord = (typeof FORCE_WORDS)[number];
interface Blocker {
	/** Stable, and listed in docs/troubleshooting.md. */
	readonly code: string;
	/** What it concerns: a stack, an endpoint, a resource. */
	readonly object: string;
	readonly cause: string;
	/** What to do about it. */
	readonly next: string;
	/** The word that accepts this risk, if one does. */
	readonly force?: ForceWord;
}
interface ChangeCounts {
	readonly create: number;
	readonly update: number;
	readonly replace: number;
	readonly delete: number;
}
type Properties = Readonly<Record<string, unknown>>;
interface ProviderContext {
	/** Aborts on cancellation and at the run's deadlines. Its reason is the error to throw. */
	readonly signal: AbortSignal;
	/** Whether this risk was accepted for this component. */
	forced(word: ForceWord): boolean;
	/** Computes a value once per key and run, so that stacks with the same variables share clients and probes. */
	once<T>(key: string, compute: () => Promise<T>): Promise<T>;
	/** Like `once`, but also shared with components that have other variables. */
	readonly onceForAll?: ProviderContext["once"];
	/** Keeps a credential out of every event and report. */
	readonly conceal: (secret: string) => void;
	/** How long controllers get before `--force finalizers` strips their finalizers. */
	readonly finalizerGraceMs: number;
	/** How long one wait for a deletion may take: `--resource-timeout`, or ten minutes. */
	readonly deleteTimeoutMs: number;
}
interface RemainingResource {
	readonly object: string;
	readonly reason: string;
}
interface CloudVolume {
	/** The cloud's id for it. */
	readonly id: string;
	/** It is meant to outlive the cluster. */
	readonly retained: boolean;
}
interface Findings {
	/** Return them even when forced: the core moves those whose force word was given to `forced`. */
	readonly blockers?: readonly Blocker[];
	readonly warnings?: readonly string[];
	/** Checks that couldn't be made faithfully. They neither block nor prove. */
	readonly notChecked?: readonly string[];
	/** Kept on purpose. */
	readonly retained?: readonly RemainingResource[];
	/** Should be gone, and may go on billing. A destroy that reports one exits 1. */
	readonly leaks?: readonly RemainingResource[];
	/** Meant to be retained, but deleted with something else. Announce a state entry in `deletedWithContainer` instead. */
	readonly lost?: readonly RemainingResource[];
	/** What was done only because a risk was accepted. */
	readonly forced?: readonly {
		readonly word: ForceWord;
		readonly what: string;
	}[];
	/** What was done that a plain destroy wouldn't have done. */
	readonly notes?: readonly string[];
	/** The core collects these for the whole run, and hands them to later steps as `StepContext.volumes`. */
	readonly volumes?: readonly CloudVolume[];
}
interface Endpoint {
	/** Without credentials. The core compares it with the addresses that other stacks serve. */
	readonly url: string;
	/** For a service with several servers: the others. It is dead only if all of them are. */
	readonly otherUrls?: readonly string[];
	/** Shown beside it in the plan, such as an account and region. */
	readonly detail?: string;
	/** URNs of the provider resources that talk to it. */
	readonly providers: readonly string[];
	/**
	 * - `dead`: nothing answers, or a gateway says that nothing is behind it.
	 * - `refused`: it answers, but rejects us or is not the one in the state. A blocker must say which.
	 * - `unchecked`: it couldn't be probed faithfully.
	 */
	readonly status: "alive" | "dead" | "refused" | "unchecked";
	/** Something answers there, but isn't shown to be this API: a gateway's own page, redirect or certificate. */
	readonly unrecognized?: boolean;
	/** Why it isn't alive. */
	readonly reason?: string;
	/**
	 * - `cluster`: its objects own things outside it. Only a stack that serves its URL is its host.
	 * - `service`: it holds nothing but data, which goes with the component that `hostedBy` or `dataIn` names.
	 * - `cloud`: nothing hosts it.
	 */
	readonly kind: "cluster" | "service" | "cloud";
	/** For a service: `hostedBy` may have been written for another one, so it counts only if that host exposes `url`. */
	readonly hostMustExpose?: boolean;
	/** For `findHost`: names from its settings, and the command and variables that fetch its credentials. */
	readonly hostHints?: {
		readonly names?: readonly string[];
		readonly args?: readonly string[];
		readonly env?: Readonly<Record<string, string>>;
	};
}
interface ProviderStep {
	/**
	 * A `verify` step runs after the stack's destroy, even a failed one. All other kinds run before this provider's pass,
	 * or before the final destroy if it has no phase. `wait` and `verify` steps delete nothing unless forced.
	 */
	readonly kind: "drain" | "container" | "empty" | "forget" | "wait" | "verify";
	/** One line of the plan, starting with a verb. */
	readonly title: string;
	readonly details?: readonly string[];
	/** URNs that Pulumi must have destroyed, with all their dependents, before this step. */
	readonly destroyFirst?: readonly string[];
	/** URNs that Pulumi must not destroy before this step. The step moves up if an earlier pass would reach them. */
	readonly runsBefore?: readonly string[];
	/** URNs that this step drops from the state. */
	readonly drops?: readonly string[];
	/**
	 * URNs whose resources this step deletes or empties, though their entries stay for Pulumi. The step runs only if
	 * Pulumi's preview deletes all that it `deletes` and `drops`, and if those entries haven't changed since the plan.
	 */
	readonly deletes?: readonly string[];
	/** It reaches beyond its own stack, so it waits until the other stacks of its stage have got as far. */
	readonly clusterWide?: boolean;
	/** Must be safe to run again. Fails by throwing an `UnwindError`. */
	run(context: StepContext): Promise<void>;
}
interface StepContext extends ProviderContext {
	/** The volumes that any provider has reported in this run so far, by id. */
	readonly volumes: ReadonlyMap<string, CloudVolume>;
	/** Says what the step waits for, and why. The last words are quoted if time runs out. */
	waiting(what: string): void;
	/** Adds to the report at once, so that it stands even if the step fails later. */
	report(findings: Findings): void;
	/** Adds plain values to an entry's outputs, after a backup, for a rerun to find. */
	saveOutputs(urn: string, outputs: Properties, reason: string): Promise<void>;
	/**
	 * Drops entries from the state, after a backup. Use it only for what the live API has shown gone. Where a force word
	 * stands in for that proof, pass `unproven`.
	 */
	drop(urns: readonly string[], evidence: string, how?: {
		readonly unproven: boolean;
	}): Promise<void>;
}
interface Edge {
	readonly from: string;
	readonly to: string;
	/** Where it comes from: a key of the config, or what the state shows. */
	readonly source: string;
}
interface Step {
	readonly id: string;
	readonly kind: "hook" | "deploy" | "destroy" | "unlock" | "edit" | "remote" | ProviderStep["kind"];
	/** The `id` of its component; absent for the environment's own hooks. */
	readonly component?: string;
	/** Every step of a stage ends before the next stage begins. */
	readonly stage: number;
	readonly title: string;
	readonly details?: readonly string[];
	/** Steps that must have succeeded. */
	readonly after: readonly string[];
}
interface Forced {
	readonly word: ForceWord;
	readonly what: string;
}
interface Diagnostics {
	readonly blockers: readonly Blocker[];
	readonly forced: readonly Forced[];
	readonly warnings: readonly string[];
	/** Checks that couldn't be made faithfully. They neither block nor prove. */
	readonly notChecked: readonly string[];
	/** Kept on purpose. */
	readonly retained: readonly RemainingResource[];
	/** May still exist, and bill. */
	readonly leaks: readonly RemainingResource[];
	/** Meant to be retained, but deleted with something else, such as its namespace. */
	readonly lost?: readonly RemainingResource[];
	readonly notes: readonly string[];
}
interface PlannedComponent extends Diagnostics {
	/** Its name; `name[stack]` where a glob matched. */
	readonly id: string;
	readonly name: string;
	/** `organization/project/stack`. */
	readonly stack: string;
	readonly intent: "deploy" | "destroy" | "keep" | "none";
	/** Why nothing is done to it. */
	readonly reason?: string;
	readonly stage?: number;
	readonly resources: number;
	/** In a deploy's dry run: what Pulumi's preview counted. Absent where the stack couldn't be previewed. */
	readonly changes?: ChangeCounts;
	readonly endpoints: readonly Pick<Endpoint, "url" | "detail" | "status">[];
}
interface Plan extends Diagnostics {
	readonly version: 1;
	readonly operation: "deploy" | "destroy";
	readonly environment: string;
	readonly backend: string;
	/** In the order of their stages. */
	readonly components: readonly PlannedComponent[];
	readonly edges: readonly Edge[];
	readonly steps: readonly Step[];
}
type EventBody = 
/** The backend is known, and inspection begins. */
{
	readonly type: "start";
	readonly operation: string;
	readonly backend: string;
} | {
	readonly type: "plan";
	readonly plan: Plan;
} | {
	readonly type: "step-start";
	readonly step: Step;
} | {
	readonly type: "step-end";
	readonly step: Step;
	readonly failure?: Blocker;
}
/** `current` names the resources that Pulumi is working on. A deploy knows no total. */
 | {
	readonly type: "progress";
	readonly component: string;
	readonly done: number;
	readonly total?: number;
	readonly current: readonly string[];
}
/** What is being waited for, or tried again, and why. */
 | {
	readonly type: "waiting";
	readonly component?: string;
	readonly message: string;
}
/** A warning of Pulumi's or a provider's, as it is given. The report has it too. */
 | {
	readonly type: "warning";
	readonly component?: string;
	readonly message: string;
}
/** A line that Pulumi or a tunnel printed. It is given only with the option `verbose`. */
 | {
	readonly type: "log";
	readonly component?: string;
	readonly line: string;
}
/** A step has shown nothing for `silentMs`. `lines` are the last that it printed. */
 | {
	readonly type: "quiet";
	readonly component?: string;
	readonly silentMs: number;
	readonly lines: readonly string[];
}
/** A line that a hook printed. */
 | {
	readonly type: "output";
	readonly component?: string;
	readonly line: string;
};
type UnwindEvent = EventBody & {
	readonly environment: string;
	/** ISO 8601. */
	readonly time: string;
};
type Result = "succeeded" | "refused" | "failed" | "leaked" | "cancelled" | "timed-out";
type Texts = Readonly<Record<string, string>>;
interface PodSettings {
	readonly labels?: Texts;
	readonly annotations?: Texts;
	readonly nodeSelector?: Texts;
	readonly tolerations?: readonly object[];
	readonly affinity?: object;
	readonly priorityClassName?: string;
	readonly imagePullSecrets?: readonly object[];
	readonly volumes?: readonly object[];
	readonly env?: readonly object[];
	readonly volumeMounts?: readonly object[];
	readonly resources?: object;
}
type CleaningResult = Exclude<Result, "leaked">;
interface WorkspaceReport {
	readonly id: string;
	readonly name: string;
	/** `planned`: a real run would delete it. `failed`: it was to go, and is still there. */
	readonly outcome: "kept" | "planned" | "deleted" | "failed";
	/** This cleaning asked it to stop. */
	readonly stopped: boolean;
	readonly reason?: string;
}
interface EntryReport {
	/** The claim, or the mounted folder. */
	readonly volume: string;
	readonly name: string;
	/** `kept`: a workspace's. `skipped`: spared for `reason`. `failed`: it was to go, and isn't shown gone. */
	readonly outcome: "kept" | "skipped" | "planned" | "removed" | "failed";
	readonly reason?: string;
}
export interface NamespaceReport {
	readonly namespace: string;
	readonly user: string;
	readonly result: CleaningResult;
	/** Why `skipRunning` passed over this namespace. */
	readonly skipped?: string;
	readonly workspaces: readonly WorkspaceReport[];
	readonly entries: readonly EntryReport[];
	readonly warnings: readonly string[];
	readonly blockers: readonly Blocker[];
}
/** What a cleaning did. Later releases may add fields without raising `version`. */
export interface WorkspacesReport {
	readonly version: 1;
	readonly operation: "clean-workspaces";
	readonly dryRun: boolean;
	readonly result: CleaningResult;
	readonly exitCode: number;
	readonly start: string;
	readonly end: string;
	/** The Kubernetes API. */
	readonly server: string;
	readonly namespaces: readonly NamespaceReport[];
	/** Blockers that concern the whole run, not one namespace. */
	readonly blockers: readonly Blocker[];
}
interface CleanerSettings {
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
interface CleanRequest {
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
/**
 * Removes the folders that belong to no workspace from the volume of one user, or of all. With `deleteAllWorkspaces`
 * it first stops and deletes the workspaces.
 * @returns the report, also of a cleaning that was refused, failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a usable kubeconfig.
 */
export declare function cleanWorkspaces(options: CleanWorkspacesOptions): Promise<WorkspacesReport>;

export {};
