/**
 * One Pulumi Cloud Deployment, started and followed over REST. The CLI can start one too, but it doesn't return the job's
 * id, older releases exit 0 whatever becomes of the job, and ending the CLI doesn't end the job.
 */
import { messageOf, UnwindError } from "../../core/errors.js";
import { valueAt } from "../../core/state/properties.js";
import { fullName, type StackName } from "../../core/state/stack-names.js";
import { waitFor } from "../../core/time/wait.js";
import type { CloudApi } from "./api.js";
import { readRecord, stackPath } from "./stack-record.js";

export interface DeploymentRequest {
  readonly operation: "update" | "destroy";
  /** Laid over the variables of the stack's deployment settings. */
  readonly variables: Readonly<Record<string, string>>;
}

export interface FollowOptions {
  readonly signal: AbortSignal;
  readonly onLine: (line: string) => void;
  readonly onWaiting: (message: string) => void;
}

const CANCEL_MS = 30_000;
const LONGEST_PAUSE_MS = 5000;
/** Failed requests in a row after which the job is reported as one that can't be followed. */
const MAX_FAILED_POLLS = 8;
const FINAL_STATUSES = ["succeeded", "failed", "skipped"];

const failure = (name: StackName, cause: string, next: string): UnwindError =>
  new UnwindError({ code: "deployment-failed", object: fullName(name), cause, next });

export class Deployment {
  /** The log's page that is being read, and how many of its lines have been passed on. */
  #log = { token: "", seen: 0 };

  private constructor(
    private readonly api: CloudApi,
    private readonly name: StackName,
    private readonly path: string,
    /** The job's page in the console. */
    private readonly page: string,
    /** Its settings have the service delete the stack, and the job with it, once the destroy has succeeded. */
    private readonly deletesStack: boolean,
  ) {}

  static async start(
    api: CloudApi,
    name: StackName,
    { operation, variables }: DeploymentRequest,
    signal: AbortSignal,
  ): Promise<Deployment> {
    const path = `${stackPath(name)}/deployments`;
    const settings = operation === "destroy" && (await api.get(`${path}/settings`, signal).catch(() => undefined));
    const deletesStack = valueAt(settings, "operationContext", "options", "deleteAfterDestroy") === true;

    const body = { operation, inheritSettings: true, operationContext: { environmentVariables: variables } };
    const job = await api.post<{ id: string; consoleUrl: string }>(path, body, signal).catch((error: unknown) => {
      if (error instanceof UnwindError) throw error;
      const cause = `it is unknown whether its Deployment has started: ${messageOf(error)}`;
      throw failure(name, cause, "Look at the stack's Deployments in the console before you run the command again.");
    });
    if (job) return new Deployment(api, name, `${path}/${encodeURIComponent(job.id)}`, job.consoleUrl, deletesStack);
    const cause = "there is no such stack, or these credentials may not see it";
    const next = "Check the name and the token's rights. docs/deployments.md shows how to set the stack up.";
    throw new UnwindError({ code: "missing-stack", object: fullName(name), cause, next });
  }

  /** Resolves when the job has succeeded. When the signal aborts, the job is cancelled. */
  async follow({ signal, onLine, onWaiting }: FollowOptions): Promise<void> {
    const { name, page } = this;
    let status: string | undefined;
    let failedPolls = 0;
    const poll = async (): Promise<string | undefined> => {
      try {
        status = await this.#status(signal);
        if (status === undefined) return undefined;
        await this.#readLog(onLine, signal).catch(() => {});
        failedPolls = 0;
        return FINAL_STATUSES.includes(status) ? undefined : `the Deployment is ${status}: ${page}`;
      } catch (error) {
        signal.throwIfAborted();
        if (++failedPolls < MAX_FAILED_POLLS) return `trying again after: ${messageOf(error)}`;
        throw failure(name, `its Deployment may still run, but can't be followed: ${messageOf(error)}`, `See ${page}.`);
      }
    };
    await waitFor(poll, { within: Infinity, signal, onWaiting, maxPause: LONGEST_PAUSE_MS }).catch(
      async (error: unknown) => {
        if (!signal.aborted || !(error instanceof UnwindError)) throw error;
        throw new UnwindError({ ...error.blocker, cause: `${error.blocker.cause}; ${await this.#cancel()}: ${page}` });
      },
    );

    if (status === "succeeded") return;
    if (status) throw failure(name, `its Deployment ended as "${status}"`, `Its log says why: ${page}`);
    if (this.deletesStack) return onLine(`${fullName(name)} was deleted after its destroy, as its settings ask.`);
    const cause = "the stack was deleted or hidden while its Deployment ran, so the result is unknown";
    throw failure(name, cause, "Run `unwind status` to see what is left, and `unwind destroy` without --remote.");
  }

  /** Undefined where the stack is gone. */
  async #status(signal: AbortSignal): Promise<string | undefined> {
    const job = await this.api.get<{ status: string }>(this.path, signal);
    if (!job && (await readRecord(this.api, this.name, signal))) throw new Error("Pulumi Cloud doesn't know the job");
    return job?.status;
  }

  /** The last page of a log has no successor, and is read again as it grows. */
  async #readLog(onLine: FollowOptions["onLine"], signal: AbortSignal): Promise<void> {
    type Page = { lines?: { header?: string; line?: string }[]; nextToken?: string };
    for (;;) {
      const { token, seen } = this.#log;
      const path = `${this.path}/logs?continuationToken=${encodeURIComponent(token)}`;
      const { lines = [], nextToken } = (await this.api.get<Page>(path, signal)) ?? {};
      lines.slice(seen).forEach(({ header, line }) => onLine((header ?? line ?? "").trimEnd()));
      const isLast = !nextToken || nextToken === token;
      this.#log = isLast ? { token, seen: lines.length } : { token: nextToken, seen: 0 };
      if (isLast || lines.length === 0) return;
    }
  }

  /** Resolves to what became of the attempt, in words. */
  #cancel(): Promise<string> {
    return this.api.post(`${this.path}/cancel`, undefined, AbortSignal.timeout(CANCEL_MS)).then(
      (answer) => (answer ? "the Deployment was cancelled" : "the Deployment was not found, so it was NOT cancelled"),
      (error) => `the Deployment could NOT be cancelled (${messageOf(error)}), and may still run`,
    );
  }
}
