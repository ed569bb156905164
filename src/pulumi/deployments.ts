/**
 * One Pulumi Cloud Deployment. The Automation API starts it. From then on it is followed over REST, because the CLI
 * exits 0 whatever becomes of the job, and ending the CLI doesn't end the job.
 */
import type { SemVer } from "semver";
import { messageOf, UnwindError } from "../core/errors.js";
import { fullName, type StackName } from "../core/state/stack-names.js";
import { waitFor } from "../core/time/wait.js";
import { HttpClient } from "../system/http/client.js";
import type { RemoteVariables } from "./automation.js";
import type { Backend } from "./backend.js";
import { operate } from "./operations.js";
import { readLogin } from "./login.js";

export interface DeploymentRequest {
  readonly verb: "up" | "destroy";
  /** Laid over the variables of the stack's deployment settings. */
  readonly variables: RemoteVariables;
  readonly cwd: string;
  readonly version: SemVer;
}

export interface FollowOptions {
  readonly signal: AbortSignal;
  readonly onLine: (line: string) => void;
  readonly onWaiting: (message: string) => void;
}

const TIMEOUT_MS = 30_000;
/** Failed requests in a row after which the job is reported as one that can't be followed. */
const MAX_FAILED_POLLS = 8;
const FINAL_STATUSES = ["succeeded", "failed", "skipped"];

export class Deployments {
  readonly #http: HttpClient;

  private constructor(
    private readonly backend: Backend,
    private readonly name: StackName,
    private readonly api: string,
    private readonly token: string,
  ) {
    this.#http = new HttpClient({ env: backend.cli.options.env });
  }

  /** Refuses unless the job could be followed and cancelled too. */
  static async open(backend: Backend, name: StackName): Promise<Deployments> {
    const { env } = backend.cli.options;
    const saved = await readLogin(env);
    const url = backend.env?.PULUMI_BACKEND_URL || saved.current || "https://api.pulumi.com";
    const token = env.PULUMI_ACCESS_TOKEN || saved.accessTokens?.[url];
    if (token) return new Deployments(backend, name, url.replace("//app.pulumi.com", "//api.pulumi.com"), token);
    const cause = "no access token was found, so a Deployment could not be followed or cancelled";
    throw new UnwindError({ code: "no-login", object: backend.shown, cause, next: "Set PULUMI_ACCESS_TOKEN." });
  }

  async #call<T>(method: "GET" | "POST", route: string): Promise<T> {
    const url = new URL(`/api/stacks/${fullName(this.name)}/deployments/${route}`, this.api);
    const headers = { authorization: `token ${this.token}`, accept: "application/vnd.pulumi+8" };
    const { status, text } = await this.#http.fetch(url, { method, headers, timeoutMs: TIMEOUT_MS });
    if (status >= 300) throw new Error(`Pulumi Cloud answers ${status}`);
    return JSON.parse(text || "{}") as T;
  }

  #failure(cause: string, next: string): UnwindError {
    return new UnwindError({ code: "deployment-failed", object: fullName(this.name), cause, next });
  }

  /** Resolves to the job's page in the console. Not to be interrupted: a job that we know nothing of can't be cancelled. */
  async start({ verb, variables, cwd, version }: DeploymentRequest): Promise<string> {
    const { backend, name } = this;
    const operation = {
      cwd,
      stack: fullName(name),
      object: fullName(name),
      env: backend.env,
      writes: true,
      signal: AbortSignal.timeout(2 * TIMEOUT_MS),
      flags: ["--suppress-stream-logs"],
      version,
      remote: { variables },
    };
    const { stdout } = await operate(backend.cli, operation, async (stack) => await stack[verb]({ color: "never" }));
    const page = /View Live: (\S+)/.exec(stdout)?.[1];
    if (page) return page;
    throw this.#failure("a Deployment was started, but Pulumi didn't say which", "Follow or cancel it in the console.");
  }

  /** Resolves when the job has succeeded. When the signal aborts, the job is cancelled. */
  async follow(page: string, { signal, onLine, onWaiting }: FollowOptions): Promise<void> {
    const last = page.split("/").at(-1) ?? "";
    const route = /^\d+$/.test(last) ? `version/${last}` : last;
    let [status, token, printed, failedPolls] = ["", "", 0, 0];

    // The last page of a log has no successor, and is read again as it grows.
    const readLog = async (id: string): Promise<void> => {
      type Log = { lines?: { header?: string; line?: string }[]; nextToken?: string };
      for (let more = true; more && !signal.aborted;) {
        const log = await this.#call<Log>("GET", `${id}/logs?continuationToken=${encodeURIComponent(token)}`);
        const { lines = [], nextToken } = log;
        lines.slice(printed).forEach(({ header, line }) => onLine((header ?? line ?? "").trimEnd()));
        more = Boolean(nextToken) && nextToken !== token;
        [token, printed] = more ? [nextToken ?? "", 0] : [token, lines.length];
        more &&= lines.length > 0;
      }
    };
    const poll = async (): Promise<string | undefined> => {
      try {
        const job = await this.#call<{ id: string; status: string }>("GET", route);
        await readLog(job.id).catch(() => undefined);
        [status, failedPolls] = [job.status, 0];
        return FINAL_STATUSES.includes(status) ? undefined : `the Deployment is ${status}: ${page}`;
      } catch (error) {
        if (++failedPolls < MAX_FAILED_POLLS) return `trying again after: ${messageOf(error)}`;
        throw this.#failure(`its Deployment may still run, but can't be followed: ${messageOf(error)}`, `See ${page}.`);
      }
    };

    await waitFor(poll, { within: Infinity, signal, onWaiting }).catch(async (error: unknown) => {
      if (!signal.aborted || !(error instanceof UnwindError)) throw error;
      const outcome = await this.#call<{ id: string }>("GET", route)
        .then(({ id }) => this.#call("POST", `${id}/cancel`))
        .then(
          () => "the Deployment was cancelled",
          (failure) => `the Deployment could NOT be cancelled (${messageOf(failure)}), and may still run`,
        );
      throw new UnwindError({ ...error.blocker, cause: `${error.blocker.cause}; ${outcome}: ${page}` });
    });
    if (status !== "succeeded") throw this.#failure(`its Deployment ended as "${status}"`, `Its log says why: ${page}`);
  }
}
