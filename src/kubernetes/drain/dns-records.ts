/**
 * DNS records that a controller made for drained objects. It sets no finalizer, and only notices at its next sync that
 * an object is gone. So where that controller is deleted too, the drain first gives it the time for one sync. Records
 * that it will never delete are named.
 */
import { groupBy } from "../../core/collections/groups.js";
import { truncateList } from "../../core/text.js";
import { formatDuration } from "../../core/time/duration.js";
import { pause } from "../../core/time/wait.js";
import type { Cluster } from "../client/discovery.js";
import { DEPLOYMENT } from "../objects/kinds.js";
import { describe, list, objectOf, type KubeObject, type Manifest } from "../objects/objects.js";
import { OPERATORS, type DnsSettings } from "./operators.js";
import { ifAllowed, isInScope, type DrainContext, type DrainScope, type Drain } from "./scope.js";

interface Container {
  readonly image?: string;
  readonly command?: readonly string[];
  readonly args?: readonly string[];
}

interface DeploymentManifest extends Manifest {
  readonly spec: { readonly template: { readonly spec: { readonly containers: readonly Container[] } } };
  readonly status?: { readonly readyReplicas?: number };
}

interface RunningController extends DnsSettings {
  readonly object: KubeObject;
  /** This run deletes it, or its cluster. */
  readonly goes: boolean;
}

export interface DnsRecord {
  readonly hostname: string;
  readonly source: KubeObject;
  readonly controller: RunningController;
}

const CONTROLLERS = OPERATORS.flatMap(({ dns }) => dns ?? []);

/** Added to the interval, for the sync itself. */
const SYNC_MS = 5000;

export const hostnamesOf = (manifest: Manifest): string[] => CONTROLLERS.flatMap((it) => it.hostnamesOf(manifest));

/** The values of `--name=value` and `--name value`. */
const flagReader =
  ({ command = [], args = [] }: Container) =>
  (name: string): string[] =>
    [...command, ...args].flatMap((word, index, words) => {
      if (word.startsWith(`--${name}=`)) return word.slice(`--${name}=`.length);
      return word === `--${name}` ? (words[index + 1] ?? []) : [];
    });

/** The records of these targets that may be left behind. A controller that stays and deletes records needs no help. */
export async function findDnsRecords(
  { client }: Cluster,
  scope: DrainScope,
  context: Pick<DrainContext, "report">,
  targets: readonly { readonly object: KubeObject; readonly hostnames?: readonly string[] }[],
): Promise<DnsRecord[]> {
  const sources = targets.filter(({ hostnames }) => hostnames?.length);
  if (sources.length === 0) return [];
  const listing = list(client, DEPLOYMENT, { whole: true }, (manifest: DeploymentManifest) =>
    manifest.spec.template.spec.containers.flatMap((container) => {
      const settings = CONTROLLERS.find(({ image }) => image.test(container.image ?? ""))?.settingsOf(
        flagReader(container),
      );
      if (!settings) return [];
      const object = objectOf(DEPLOYMENT, manifest);
      const goes = scope.clusterEnds === true || isInScope(scope, object) || scope.deletedInRun?.(object) === true;
      const isDown = goes && !manifest.status?.readyReplicas;
      return {
        ...settings,
        object,
        goes,
        neverDeletes: settings.neverDeletes ?? (isDown ? "it has no ready pod" : undefined),
      };
    }),
  );
  const controllers = ((await ifAllowed(listing, context)) ?? []).flat().filter((it) => it.goes || it.neverDeletes);
  return sources.flatMap(({ object: source, hostnames = [] }) =>
    hostnames.flatMap((hostname) =>
      controllers
        .filter((it) => it.covers(source.kind, hostname))
        .map((controller) => ({ hostname, source, controller })),
    ),
  );
}

const namesOf = (records: readonly DnsRecord[]): string =>
  truncateList([...new Set(records.map(({ hostname }) => hostname))].sort(), 10);

const byController = (records: readonly DnsRecord[]): [DnsRecord, ...DnsRecord[]][] =>
  groupBy(records, ({ controller }) => controller.object.uid);

export const describeDnsCleanup = (records: readonly DnsRecord[]): string[] =>
  byController(records).map((group) => {
    const { object, neverDeletes, intervalMs } = group[0].controller;
    return neverDeletes
      ? `leave the DNS records for ${namesOf(group)}, as ${describe(object)} won't delete them: ${neverDeletes}`
      : `give ${describe(object)} ${formatDuration(intervalMs + SYNC_MS)} to delete the DNS records for ${namesOf(group)}`;
  });

/** For records whose objects have just gone. */
export async function awaitDnsCleanup({ cluster, context }: Drain, records: readonly DnsRecord[]): Promise<void> {
  const waits = byController(records).map(async (group) => {
    const { object, goes, neverDeletes, intervalMs } = group[0].controller;
    const isTooSlow = intervalMs + SYNC_MS > context.deleteTimeoutMs;
    const why =
      neverDeletes ??
      (isTooSlow ? `it syncs every ${formatDuration(intervalMs)}, which is longer than a wait may take` : undefined);
    if (why) {
      const reason = `${describe(object)} won't delete them: ${why}`;
      const left = [...new Set(group.map(({ hostname }) => `DNS records for ${hostname}`))];
      return context.report(
        goes
          ? { leaks: left.map((object) => ({ object, reason })) }
          : { warnings: left.map((it) => `${it} stay; ${reason}`) },
      );
    }
    context.waiting(`${describe(object)} to delete the DNS records for ${namesOf(group)}`);
    await pause(intervalMs + SYNC_MS, cluster.client.signal);
    const given = `${describe(object)} was given the time for one sync`;
    context.report({ notChecked: [`whether the DNS records for ${namesOf(group)} are gone: ${given}`] });
  });
  await Promise.all(waits);
}
