/** Whether anything answers at a service's address. No credentials are sent, so an answer doesn't show who gave it. */
import { connect } from "node:net";
import { HttpClient, type NetworkSettings } from "../../system/http/client.js";
import { describeFailure, failureKindOf, isGatewayStatus } from "../../system/http/failures.js";
import { hostOf } from "../../system/http/proxy.js";

export interface ProbeResult {
  readonly isDead: boolean;
  readonly reason: string;
}

const TIMEOUT_MS = 10_000;
/** A load balancer or a tunnel accepts a connection first, and closes it once it finds nothing behind it. */
const CLOSE_MS = 2000;

const ANSWERS = { isDead: false, reason: "something answers, but only its provider can log in" };

export async function probe(
  address: string,
  { healthPath = "", greeting }: { readonly healthPath?: string; readonly greeting?: Uint8Array },
  network: NetworkSettings,
  signal: AbortSignal,
): Promise<ProbeResult> {
  const url = URL.parse(address);
  const isHttp = url?.protocol === "http:" || url?.protocol === "https:";
  if (!url?.hostname || !(isHttp || url.port)) {
    return { isDead: false, reason: "it isn't probed, as its address is no URL with a host and a port" };
  }
  try {
    if (isHttp) return await probeHttp(address.replace(/\/+$/, "") + healthPath, network, signal);
    return await probeTcp(url, greeting, signal);
  } catch (error) {
    signal.throwIfAborted();
    return { isDead: failureKindOf(error) === "unreachable", reason: describeFailure(error) };
  }
}

async function probeHttp(url: string, network: NetworkSettings, signal: AbortSignal): Promise<ProbeResult> {
  // Nothing secret is sent and nothing is believed, so the certificate doesn't matter.
  const client = new HttpClient({ ...network, tls: { insecure: true } });
  try {
    const { statusCode } = (await client.send(url, { signal, timeoutMs: TIMEOUT_MS })).destroy();
    return isGatewayStatus(statusCode) ? { isDead: true, reason: `a gateway answers ${statusCode}` } : ANSWERS;
  } finally {
    client.close();
  }
}

function probeTcp(url: URL, greeting: Uint8Array | undefined, signal: AbortSignal): Promise<ProbeResult> {
  const socket = connect({ host: hostOf(url), port: Number(url.port), timeout: TIMEOUT_MS, signal });
  return new Promise<ProbeResult>((resolve, reject) => {
    socket
      .on("connect", () => {
        socket.setTimeout(CLOSE_MS);
        if (greeting) socket.write(greeting);
      })
      .on("data", () => resolve(ANSWERS))
      .on("end", () => resolve({ isDead: true, reason: "the connection is closed without an answer" }))
      .on("timeout", () =>
        resolve(socket.connecting ? { isDead: true, reason: `no answer in ${TIMEOUT_MS / 1000} s` } : ANSWERS),
      )
      .on("error", reject);
  }).finally(() => socket.destroy());
}
