/** A Lease that keeps replicas apart. It expires by itself when its holder dies. */
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { messageOf, UnwindError } from "../../core/errors.js";
import { pause, waitFor, type WaitOptions } from "../../core/time/wait.js";
import { Client, hasStatus, type Connection } from "../client/client.js";
import { LEASE } from "./kinds.js";
import { describe, pathOf, read, type Address, type Manifest } from "./objects.js";

export interface LeaseOptions {
  readonly namespace: string;
  readonly name: string;
  /** Milliseconds for which it outlasts its holder. Holders' clocks must agree to within a third of that. */
  readonly duration: number;
}

export interface HeldLease {
  /** Aborts when the lease can't be renewed, before anyone else may take it. */
  readonly signal: AbortSignal;
  /** Never fails: a lease that stays runs out. */
  release(): Promise<void>;
}

interface LeaseManifest extends Manifest {
  readonly spec: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

const microTime = (): string => new Date().toISOString().replace("Z", "000Z");

const isLive = ({ holderIdentity, renewTime = "", leaseDurationSeconds = 0 }: LeaseManifest["spec"]): boolean =>
  Boolean(holderIdentity) && Date.parse(renewTime) + leaseDurationSeconds * 1000 > Date.now();

/** Tries once. The lease is then renewed until it is released, whatever becomes of `client`'s signal. */
export async function takeLease(
  client: Client,
  { namespace, name, duration }: LeaseOptions,
): Promise<HeldLease | { readonly heldBy: string }> {
  const address = { kind: LEASE, namespace, name };
  const began = performance.now();
  const found = await read<LeaseManifest>(client, address);
  if (found && isLive(found.spec)) return { heldBy: found.spec.holderIdentity ?? "" };
  const spec = {
    holderIdentity: `${hostname()}_${randomBytes(4).toString("hex")}`,
    leaseDurationSeconds: Math.ceil(duration / 1000),
    renewTime: microTime(),
  };
  const body = { metadata: { name, resourceVersion: found?.metadata.resourceVersion }, spec };
  try {
    const path = pathOf(found ? address : { kind: LEASE, namespace });
    const taken = await client.request<LeaseManifest>({ method: found ? "PUT" : "POST", path, body });
    return hold(client.connection, address, taken, { duration, began });
  } catch (error) {
    if (hasStatus(error, 409)) return { heldBy: "another that was quicker" };
    throw error;
  }
}

/** Tries until the time is up, and then says who holds it. */
export async function awaitLease(
  client: Client,
  options: LeaseOptions,
  { within, onWaiting }: Pick<WaitOptions, "within" | "onWaiting">,
): Promise<HeldLease | { readonly heldBy: string }> {
  let lease: HeldLease | undefined;
  async function tryToTake(): Promise<string | undefined> {
    const answer = await takeLease(client, options);
    if ("heldBy" in answer) return answer.heldBy;
    lease = answer;
    return undefined;
  }
  const heldBy = await waitFor(tryToTake, { within, onWaiting, signal: client.signal, maxPause: 500 });
  return lease ?? { heldBy: heldBy ?? "" };
}

function hold(
  connection: Connection,
  address: Address,
  taken: LeaseManifest,
  { duration, began }: { duration: number; began: number },
): HeldLease {
  const [lost, released] = [new AbortController(), new AbortController()];
  const client = new Client(connection, lost.signal, released.signal);
  const path = pathOf(address);
  const isOurs = { op: "test", path: "/spec/holderIdentity", value: taken.spec.holderIdentity };
  const change = (using: Client, operation: object): Promise<LeaseManifest> =>
    using.request({ method: "PATCH", path, contentType: "application/json-patch+json", body: [isOurs, operation] });

  let cause = "it could not be renewed in time";
  const lose = (): void => {
    const next = "Check that the API server answers, and run it again.";
    lost.abort(new UnwindError({ code: "lease-lost", object: describe(address), cause, next }));
  };
  const expiryFrom = (sent: number): NodeJS.Timeout =>
    setTimeout(lose, sent + (duration * 2) / 3 - performance.now()).unref();
  let expiry = expiryFrom(began);

  async function renew(): Promise<void> {
    for (;;) {
      await pause(duration / 6, client.signal);
      const sent = performance.now();
      try {
        await change(client, { op: "replace", path: "/spec/renewTime", value: microTime() });
        clearTimeout(expiry);
        expiry = expiryFrom(sent);
      } catch (error) {
        const isTaken = hasStatus(error, 404, 422);
        cause = isTaken ? "it was deleted, or taken by another" : `it could not be renewed: ${messageOf(error)}`;
        if (isTaken) return lose();
      }
    }
  }
  const renewing = renew().catch(() => {});

  return {
    signal: lost.signal,
    async release() {
      released.abort();
      await renewing;
      clearTimeout(expiry);
      const last = new Client(connection, AbortSignal.timeout(duration / 3));
      // The patch proves that it is still ours, and gives the version that the delete must find.
      await change(last, { op: "remove", path: "/spec/holderIdentity" })
        .then(({ metadata: { resourceVersion } }) =>
          last.request({ method: "DELETE", path, body: { preconditions: { resourceVersion } } }),
        )
        .catch(() => {});
    },
  };
}
