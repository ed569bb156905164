/**
 * Pulumi Cloud's REST API, for what the CLI has no command for. It uses the CLI's own login:
 *
 * 1. Where the variables or the project give the address, and the variables give the token, that pair is the login.
 * 2. Otherwise `pulumi api` makes the call, and we never see the token.
 * 3. A CLI that is too old for that is asked for its address and token.
 */
import coerce from "semver/functions/coerce.js";
import { memo } from "../../core/collections/memo.js";
import { UnwindError } from "../../core/errors.js";
import { textAt, valueAt } from "../../core/state/properties.js";
import { deadline } from "../../core/time/deadline.js";
import type { Call, Cli } from "../cli.js";
import { parseFailure } from "../failures.js";
import { askForLogin } from "../login.js";
import { parseRetryAfter, retryRateLimited } from "./rate-limit.js";
import { overCli, overHttp, type CloudRequest, type CloudResponse, type Transport } from "./transports.js";

const FIRST_WITH_API_COMMAND = "3.238.0";
const REQUEST_MS = 60_000;

export class CloudApi {
  readonly #once = memo();

  /** `call.cwd` is a scratch folder. */
  constructor(
    private readonly cli: Cli,
    private readonly call: Omit<Call, "signal">,
  ) {}

  #transport(signal: AbortSignal): Promise<Transport | undefined> {
    const { cli, call } = this;
    return this.#once("transport", async () => {
      const { PULUMI_BACKEND_URL: address, PULUMI_ACCESS_TOKEN: token } = { ...cli.options.env, ...call.env };
      if (address && token) return overHttp({ address, token }, cli);
      const version = coerce(await cli.run(["version"], { ...call, signal }));
      if (version && version.compare(FIRST_WITH_API_COMMAND) >= 0) return overCli(cli, call);
      const login = await askForLogin(cli, { ...call, signal });
      return login && overHttp(login, cli);
    });
  }

  /** Throws where an old CLI keeps its saved login to itself. */
  async connect(signal: AbortSignal): Promise<Transport> {
    const transport = await this.#transport(signal);
    if (transport) return transport;
    const cause = "this Pulumi CLI is too old to share its login, which Pulumi Cloud's REST API needs";
    const next = "Set PULUMI_ACCESS_TOKEN, or upgrade the Pulumi CLI.";
    throw new UnwindError({ code: "no-login", object: this.call.object, cause, next });
  }

  /** False too where Pulumi gets through and REST doesn't, as after `pulumi login --insecure`. */
  isAvailable(signal: AbortSignal): Promise<boolean> {
    return this.#once("available", () =>
      this.get("/api/user", signal).then(Boolean, (error: unknown) => {
        signal.throwIfAborted();
        return error instanceof UnwindError && error.code === "rate-limited";
      }),
    );
  }

  /** Undefined for a 404: it doesn't exist, or the token may not see it. */
  get<T>(path: string, signal: AbortSignal): Promise<T | undefined> {
    return this.#request({ method: "GET", path, signal });
  }

  /** Undefined for a 404. Once a request is sent, the signal doesn't end it, so that its effect is known. */
  post<T>(path: string, body: unknown, signal: AbortSignal): Promise<T | undefined> {
    return this.#request({ method: "POST", path, body: JSON.stringify(body), signal });
  }

  async #request<T>(request: CloudRequest): Promise<T | undefined> {
    const { method, signal } = request;
    const { object } = this.call;
    const send = await this.connect(signal);
    const attempt = (): Promise<CloudResponse> => {
      signal.throwIfAborted();
      const limit = deadline([method === "GET" ? signal : undefined], { of: object, setting: "", total: REQUEST_MS });
      return send({ ...request, signal: limit.signal })
        .catch((error: unknown) => {
          if (limit.signal.aborted && !signal.aborted) throw new Error("Pulumi Cloud gave no answer within a minute");
          throw error;
        })
        .finally(limit.clear);
    };
    const waitOf = ({ status, retryAfter }: CloudResponse): number | undefined =>
      status === 429 ? parseRetryAfter(retryAfter) : undefined;
    const response = await retryRateLimited(attempt, waitOf, signal);
    if (response.status === 404) return undefined;
    if (response.status < 300) return (response.json ?? {}) as T;
    throw parseFailure(object, this.cli.options.redact(describeRefusal(response)));
  }
}

/** In the words that the CLI has for the same answer, so that one set of patterns reads both. */
function describeRefusal({ status, json }: CloudResponse): string {
  const said = `[${status}] ${textAt(json, "message") ?? "Pulumi Cloud refuses the request"}`;
  if (status === 429) return `request rate-limit exceeded: ${said}`;
  if (status !== 401) return said;
  const needsSaml = JSON.stringify(valueAt(json, "errors") ?? []).includes('"saml_');
  return `${needsSaml ? "SAML SSO authentication is required" : "this requires logging in"}: ${said}`;
}
