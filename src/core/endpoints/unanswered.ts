/**
 * The way out for a provider whose server preflight can't judge, such as an unknown or a dynamic one.
 *
 * 1. Pulumi tries to delete its resources as usual, with the retries.
 * 2. If its errors say that nothing answers, the failure says so, and names the way on.
 * 3. With `--force unreachable=COMPONENT` and a `hostedBy`, those resources are set aside instead, and the rest of the
 *    stack goes. They are forgotten once the host has been destroyed.
 */
import type { Blocker } from "../errors.js";
import { endpointsOf, type InspectedStack } from "../state/inspected-stack.js";
import { isDeleted, isInert, labelOf, packageOf, providerOf, resourcesOf, type Resource } from "../state/state.js";
import { truncateList } from "../text.js";

/** How Go, Node.js, Python and curl say that nothing answers, and how a gateway says that nothing is behind it. */
const NOTHING_ANSWERS =
  /connection (refused|reset|timed out)|no such host|no route to host|network is unreachable|i\/o timeout|\bE(CONN(REFUSED|RESET)|TIMEDOUT|NOTFOUND|AI_AGAIN|(HOST|NET)UNREACH)\b|fetch failed|name or service not known|could(n't| not) (resolve host|connect to server)|Bad Gateway|Gateway Time-?out/i;

/** How the engine says that a plug-in has crashed, which it reaches by gRPC on loopback. */
const PLUGIN_CRASHED = /transport: Error while dialing:? dial tcp 127\.0\.0\.1:|error reading from server/;

/** No component hosts a cloud's own API, and a cluster has rules of its own. */
const NEVER_HOSTED = /^(aws|azure|azuread|gcp|google|digitalocean|linode|civo|hcloud|cloudflare|oci|kubernetes)(-|$)/;

/** Each of their resources brings its own code, and so may talk to another server than the next. */
const runsOwnCode = (resource: Resource): boolean => /^(pulumi-(nodejs|python)|command)$/.test(packageOf(resource));

/** The entries that a destroy deletes through a server which preflight hasn't shown to be alive, dead or refusing. */
export function unprobedResources(stack: InspectedStack): Resource[] {
  const judged = new Set(
    endpointsOf(stack).flatMap((it) => (it.kind === "service" && it.status === "unchecked" ? [] : it.providers)),
  );
  return resourcesOf(stack.state).filter(
    (it) => isDeleted(it) && !isInert(it) && !NEVER_HOSTED.test(packageOf(it)) && !judged.has(providerOf(it) ?? ""),
  );
}

/** The URN that an error concerns is its first line. That holds a name, which is no evidence. */
const saysNothingAnswers = (error: string): boolean =>
  NOTHING_ANSWERS.test(error.replace(/urn:pulumi:\S+/g, "")) && !PLUGIN_CRASHED.test(error);

/** Those of `candidates` for which these errors of Pulumi show that nothing answers. */
export function unansweredIn(errors: readonly string[], candidates: readonly Resource[]): Resource[] {
  const unanswered = errors.filter(saysNothingAnswers);
  const concerns = (urn: string | undefined): boolean =>
    unanswered.some((error) => error.startsWith(`${urn}\n`) || error.includes(`${urn}::`));
  const failed = new Set(candidates.filter((it) => concerns(it.urn) || concerns(providerOf(it))));
  const instances = new Set([...failed].filter((it) => !runsOwnCode(it)).map(({ provider }) => provider));
  return candidates.filter((it) => failed.has(it) || instances.has(it.provider));
}

/** Pulumi's failure, with what it means and the way on. */
export function explainUnanswered(
  blocker: Blocker,
  { component, config }: InspectedStack,
  resources: readonly Resource[],
): Blocker {
  const force = `--force unreachable=${component}`;
  const wayOut = config.hostedBy
    ? `${force} destroys ${config.hostedBy}, if that goes in this run, and then forgets them.`
    : `name the component that ran it in hostedBy, and add ${force}; or drop them with \`pulumi state delete\`.`;
  return {
    ...blocker,
    cause: `nothing answers the provider of ${truncateList(resources.map(labelOf))}.\n${blocker.cause}`,
    next: `Make its server reachable and run again. If that is gone for good, ${wayOut}`,
  };
}
