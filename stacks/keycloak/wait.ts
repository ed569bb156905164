import * as pulumi from "@pulumi/pulumi";

const PAUSE_MS = 5000;

/**
 * A new load balancer has a name minutes before it resolves and forwards, and the provider fails if it can't log in.
 * When time is up this only warns, so that the provider gives its own verdict.
 */
export async function waitForKeycloak(url: string, seconds: number): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  for (let attempt = 0; Date.now() < deadline; attempt++) {
    if (await answers(url)) return;
    if (attempt === 0) await pulumi.log.info(`Waiting up to ${seconds} seconds for Keycloak to answer at ${url}`);
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  if (seconds > 0)
    await pulumi.log.warn(`Keycloak doesn't answer at ${url}. Can this machine reach its load balancer?`);
}

async function answers(url: string): Promise<boolean> {
  try {
    const reply = await fetch(`${url}/realms/master`, { signal: AbortSignal.timeout(10_000) });
    await reply.arrayBuffer();
    return reply.status < 500;
  } catch {
    return false;
  }
}
