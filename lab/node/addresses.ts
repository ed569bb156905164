import { createHash } from "node:crypto";

function bytesOf(uid: string): number[] {
  return [...createHash("sha256").update(uid).digest().subarray(0, 3)].map((byte) => 1 + (byte % 254));
}

/**
 * Gives a Service or pod its own loopback address, which is the same after a restart. Linux routes all of 127/8, so
 * each can listen on the port that its manifest names, however many labs run.
 */
export function loopbackAddress(uid: string): string {
  return [127, ...bytesOf(uid)].join(".");
}

/** Kubernetes refuses loopback endpoints, so a pod gets an address in a range that is reserved for tests. */
export function podAddress(uid: string): string {
  return [198, 18, ...bytesOf(uid).slice(1)].join(".");
}
