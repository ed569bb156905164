import pLimit from "p-limit";
import { cancelled, deadline } from "../core/time/deadline.js";
import { UnwindError, type Blocker } from "../core/errors.js";
import { emit } from "../core/report/events.js";
import { EXIT_CODES } from "../core/report/report.js";
import { Redactor } from "../core/state/secrets.js";
import { Client, Connection } from "../kubernetes/client/client.js";
import type { Kind } from "../kubernetes/client/discovery.js";
import { loadAccess } from "../kubernetes/client/kubeconfig.js";
import { connect } from "../kubernetes/client/probe.js";
import { HttpClient } from "../system/http/client.js";
import { cleaningBlockerOf, type CleanParameters } from "./context.js";
import {
  parseRequest,
  checkSettings,
  type ParsedRequest,
  type CleanRequest,
  type CleanWorkspacesOptions,
  type CleanerSettings,
} from "./options.js";
import { findUserNamespaces, nothingFound, unknownUser, type UserNamespace } from "./user-namespaces.js";
import { mergeOutcomes, resultOfOutcomes, type NamespaceReport, type WorkspacesReport } from "./report.js";
import { classicChe } from "./sources/che.js";
import { devWorkspaceKind, devWorkspaces } from "./sources/devworkspaces.js";
import { cleanNamespace, type CleanerDependencies } from "./clean-namespace.js";

const NAMESPACES_AT_ONCE = 4;

/** What the service knows of its caller. */
export interface ServiceCall {
  /** The id of `user`, for a namespace template with `{userid}`. */
  readonly userId?: string;
}

/**
 * Removes the folders that belong to no workspace from the volume of one user, or of all. With `deleteAllWorkspaces`
 * it first stops and deletes the workspaces.
 * @returns the report, also of a cleaning that was refused, failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a usable kubeconfig.
 */
export async function cleanWorkspaces(options: CleanWorkspacesOptions): Promise<WorkspacesReport> {
  parseRequest(options, options);
  const cleaner = await Cleaner.open(options);
  return cleaner.clean(options).finally(() => cleaner.close());
}

/** Holds the connections to one cluster and its Che, which any number of cleanings may share. */
export class Cleaner {
  private constructor(
    private readonly settings: CleanerSettings,
    private readonly connection: Connection,
    private readonly redact: (text: string) => string,
    private readonly che?: { readonly url: string; readonly http: HttpClient },
  ) {}

  static async open(settings: CleanerSettings): Promise<Cleaner> {
    const { env = process.env, cheUrl: url } = settings;
    const { conceal, redact } = new Redactor();
    const connection = new Connection(await loadAccess(settings, { env, dir: process.cwd() }), conceal);
    return new Cleaner(settings, connection, redact, url ? { url, http: new HttpClient({ env }) } : undefined);
  }

  close(): void {
    this.connection.close();
    this.che?.http.close();
  }

  /** For the service, a dry run of `deleteAllWorkspaces` stops them, and an unknown user is only a warning. */
  async clean(request: CleanRequest, service?: ServiceCall): Promise<WorkspacesReport> {
    const start = new Date().toISOString();
    const parsed = parseRequest(this.settings, request);
    const { dryRun = false, deleteAllWorkspaces: deleteAll = false, skipRunning = false, confirm } = request;
    const reportOf = (namespaces: NamespaceReport[], blockers: Blocker[] = []): WorkspacesReport => {
      const result = resultOfOutcomes(mergeOutcomes({ namespaces, blockers }));
      const head = { version: 1, operation: "clean-workspaces", dryRun, result, exitCode: EXIT_CODES[result] } as const;
      const { server } = this.connection.access.cluster;
      return { ...head, start, end: new Date().toISOString(), server, namespaces, blockers };
    };
    const redacted = (blocker: Blocker): Blocker => ({ ...blocker, cause: this.redact(blocker.cause) });

    try {
      const { userNamespaces, kind } = await this.#findNamespaces({ ...request, userId: service?.userId }, parsed);
      const dependencies = this.#dependencies(request, parsed, kind);
      const run = (
        mode: CleanParameters["mode"],
        confirmed: CleanParameters["confirmed"] = () => true,
      ): Promise<NamespaceReport[]> =>
        pLimit(NAMESPACES_AT_ONCE).map(userNamespaces, async (userNamespace) => {
          const report = await cleanNamespace(
            userNamespace,
            { ...parsed, settings: this.settings, deleteAll, skipRunning, mode, confirmed },
            dependencies,
          );
          const isUnknown = !userNamespace.exists && report.workspaces.length + report.blockers.length === 0;
          if (!isUnknown) return { ...report, blockers: report.blockers.map(redacted) };
          if (service) return { ...report, warnings: [nothingFound(userNamespace)] };
          const client = new Client(this.connection, ...(request.signal ? [request.signal] : []));
          throw await unknownUser(client, userNamespace, this.settings);
        });

      if (dryRun) return reportOf(await run(service && deleteAll ? "stop" : "preview"));
      if (!confirm) return reportOf(await run("delete"));
      const plan = await run("preview");
      const shown = new Set(plan.filter(({ result }) => result === "succeeded").flatMap(plannedIn));
      if (shown.size === 0) return reportOf(plan);
      if (request.signal?.aborted) throw cancelled();
      if (!(await confirm({ ...reportOf(plan), dryRun: true }))) throw cancelled("it was not confirmed");
      return reportOf(await run("delete", (namespace, name) => shown.has(`${namespace}/${name}`)));
    } catch (error) {
      return reportOf([], [redacted(cleaningBlockerOf(error, this.connection.access.cluster.server))]);
    }
  }

  async #findNamespaces(
    request: CleanRequest & ServiceCall,
    { timeout }: ParsedRequest,
  ): Promise<{ userNamespaces: UserNamespace[]; kind?: Kind }> {
    const clock = deadline([request.signal], {
      of: "the search for users' namespaces",
      setting: "--timeout",
      total: timeout,
    });
    try {
      const client = new Client(this.connection, clock.signal);
      const cluster = await connect(client);
      const userNamespaces = await findUserNamespaces(client, request, this.settings);
      checkSettings(this.settings, userNamespaces.length > 1);
      const kind = devWorkspaceKind(cluster);
      if (kind || this.che || userNamespaces.length === 0) return { userNamespaces, kind };
      throw new UnwindError({
        code: "workspaces-no-source",
        object: client.server,
        cause: "it has no DevWorkspaces, and no classic Che is named, so nothing shows which workspaces exist",
        next: "Give --che-url, or check the context.",
      });
    } finally {
      clock.clear();
    }
  }

  #dependencies(
    { signal, onEvent }: CleanRequest,
    { cheToken: token }: ParsedRequest,
    kind?: Kind,
  ): CleanerDependencies {
    const { connection, che } = this;
    return {
      connection,
      signal,
      sourcesOf: (userNamespace, client, waiting) => [
        ...(che ? [classicChe({ ...che, token, signal: client.signal, waiting }, userNamespace)] : []),
        ...(kind ? [devWorkspaces(client, kind, userNamespace.namespace)] : []),
      ],
      onWaiting: (component, message) =>
        emit(onEvent, connection.access.context, { type: "waiting", component, message }),
    };
  }
}

const plannedIn = ({ namespace, workspaces, entries }: NamespaceReport): string[] =>
  [...workspaces.map(({ id, outcome }) => ({ name: id, outcome })), ...entries]
    .filter(({ outcome }) => outcome === "planned")
    .map(({ name }) => `${namespace}/${name}`);
