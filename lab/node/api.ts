import { Agent } from "node:https";
import {
  ApiException,
  createConfiguration,
  ServerConfiguration,
  type Configuration,
  PatchStrategy,
  setHeaderOptions,
  type V1ObjectMeta,
} from "@kubernetes/client-node";
import type { ApiServerIdentity } from "../servers/kubernetes.js";

export const mergePatch = setHeaderOptions("Content-Type", PatchStrategy.MergePatch);
export const strategicPatch = setHeaderOptions("Content-Type", PatchStrategy.StrategicMergePatch);

/** Keeps its connections open. A `KubeConfig` would make a TLS handshake for each request, which costs far more. */
export function connectionTo({ server, ca, token }: ApiServerIdentity): Configuration {
  const agent = new Agent({ ca, keepAlive: true });
  return createConfiguration({
    baseServer: new ServerConfiguration(server, {}),
    authMethods: {
      default: {
        getName: () => "token",
        applySecurityAuthentication(request) {
          request.setAgent(agent);
          request.setHeaderParam("Authorization", `Bearer ${token}`);
        },
      },
    },
  });
}

/** The fields that every stored object has. */
export function refOf({ metadata }: { metadata?: V1ObjectMeta }): { name: string; namespace: string; uid: string } {
  return { name: metadata?.name ?? "", namespace: metadata?.namespace ?? "", uid: metadata?.uid ?? "" };
}

/** For `catch`: swallows one HTTP status. */
export function ignore(code: number): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ApiException && error.code === code) return undefined;
    throw error;
  };
}

/** Handles each item even if another fails, as a controller would, and then throws the first failure. */
export async function forEach<T>(items: Iterable<T>, handle: (item: T) => Promise<void>): Promise<void> {
  const results = await Promise.allSettled([...items].map(handle));
  const failure = results.find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}
