import pLimit from "p-limit";
import type { Dispatcher } from "undici";
import { cancelled, deadline } from "../core/time/deadline.js";
import { UnwindError, type Blocker } from "../core/errors.js";
import { emit } from "../core/report/events.js";
import { EXIT_CODES } from "../core/report/report.js";
import { Redactor } from "../core/state/secrets.js";
import { Client, Connection } from "../kubernetes/client/client.js";
import type { Kind } from "../kubernetes/client/discovery.js";
import { loadAccess } from "../kubernetes/client/kubeconfig.js";
import { connect } from "../kubernetes/client/probe.js";
import { explain, type Order } from "./job.js";
import {
  checkCleaning,
  checkSite,
  type Checked,
  type Cleaning,
  type CleanWorkspacesOptions,
  type Site,
} from "./options.js";
import { findTenants, type Tenant } from "./owners.js";
import { doingsOf, resultOfDoings, type NamespaceReport, type WorkspacesReport } from "./report.js";
import { cheDispatcher } from "./sources/che-api.js";
import { classicChe } from "./sources/che.js";
import { devWorkspaceKind, devWorkspaces } from "./sources/devworkspaces.js";
import { cleanTenant, type Surroundings } from "./tenant.js";

const NAMESPACES_AT_ONCE = 4;

/**
 * Removes the folders that belong to no workspace from the volume of one user, or of all. With `deleteAllWorkspaces`
 * it first stops and deletes the workspaces.
 * @returns the report, also of a cleaning that was refused, failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a usable kubeconfig.
 */
export async function cleanWorkspaces(options: CleanWorkspacesOptions): Promise<WorkspacesReport> {
  checkCleaning(options, options);
  const cleaner = await Cleaner.open(options);
  return cleaner.clean(options).finally(() => cleaner.close());
}

/** The connections to one site, which any number of cleanings may share. */
export class Cleaner {
  private constructor(
    private readonly site: Site,
    private readonly connection: Connection,
    private readonly redact: (text: string) => string,
    private readonly che?: { readonly url: string; readonly dispatcher: Dispatcher },
  ) {}

  static async open(site: Site): Promise<Cleaner> {
    const { env = process.env, cheUrl: url } = site;
    const { conceal, redact } = new Redactor();
    const connection = new Connection(await loadAccess(site, { env, dir: process.cwd() }), conceal);
    return new Cleaner(site, connection, redact, url ? { url, dispatcher: cheDispatcher(url, env) } : undefined);
  }

  async close(): Promise<void> {
    (await this.connection.agent()).destroy();
    await this.che?.dispatcher.destroy();
  }

  /** `dryRunStops` is for the service, whose callers expect a dry run of `deleteAllWorkspaces` to stop them. */
  async clean(cleaning: Cleaning, { dryRunStops = false } = {}): Promise<WorkspacesReport> {
    const start = new Date().toISOString();
    const checked = checkCleaning(this.site, cleaning);
    const { dryRun = false, deleteAllWorkspaces: deleteAll = false, confirm } = cleaning;
    const reportOf = (namespaces: NamespaceReport[], blockers: Blocker[] = []): WorkspacesReport => {
      const result = resultOfDoings(doingsOf({ namespaces, blockers }));
      const head = { version: 1, operation: "clean-workspaces", dryRun, result, exitCode: EXIT_CODES[result] } as const;
      const { server } = this.connection.access.cluster;
      return { ...head, start, end: new Date().toISOString(), server, namespaces, blockers };
    };
    const redacted = (blocker: Blocker): Blocker => ({ ...blocker, cause: this.redact(blocker.cause) });

    try {
      const { tenants, kind } = await this.#survey(cleaning, checked);
      const around = this.#surroundings(cleaning, checked, kind);
      const run = (mode: Order["mode"], confirmed: Order["confirmed"] = () => true): Promise<NamespaceReport[]> =>
        pLimit(NAMESPACES_AT_ONCE).map(tenants, async (tenant) => {
          const report = await cleanTenant(tenant, { ...checked, site: this.site, deleteAll, mode, confirmed }, around);
          return { ...report, blockers: report.blockers.map(redacted) };
        });

      if (dryRun) return reportOf(await run(dryRunStops && deleteAll ? "stop" : "look"));
      if (!confirm) return reportOf(await run("delete"));
      const plan = await run("look");
      const shown = new Set(plan.filter(({ result }) => result === "succeeded").flatMap(plannedIn));
      if (shown.size === 0) return reportOf(plan);
      if (cleaning.signal?.aborted) throw cancelled();
      if (!(await confirm({ ...reportOf(plan), dryRun: true }))) throw cancelled("it was not confirmed");
      return reportOf(await run("delete", (namespace, name) => shown.has(`${namespace}/${name}`)));
    } catch (error) {
      return reportOf([], [redacted(explain(error, this.connection.access.cluster.server))]);
    }
  }

  async #survey(cleaning: Cleaning, { timeout }: Checked): Promise<{ tenants: Tenant[]; kind?: Kind }> {
    const clock = deadline([cleaning.signal], { of: "the look at the cluster", setting: "--timeout", total: timeout });
    try {
      const client = new Client(this.connection, clock.signal);
      const cluster = await connect(client);
      const tenants = await findTenants(client, cleaning, this.site.namespaceTemplate);
      checkSite(this.site, tenants.length > 1);
      const kind = devWorkspaceKind(cluster);
      if (kind || this.che || tenants.length === 0) return { tenants, kind };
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

  #surroundings({ signal, onEvent }: Cleaning, { cheToken: token }: Checked, kind?: Kind): Surroundings {
    const { connection, che } = this;
    return {
      ...{ connection, signal },
      sourcesOf: (tenant, client, waiting) => [
        ...(che ? [classicChe({ ...che, token, signal: client.signal, waiting }, tenant)] : []),
        ...(kind ? [devWorkspaces(client, kind, tenant.namespace)] : []),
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
