import { holdsSecrets } from "../state/secrets.js";
import { resourcesOf, type State } from "../state/state.js";

/** A stack's outputs for a report, from its sealed state. An output that is a secret, or holds one, is left out. */
export function plainOutputs(sealed: State | undefined, redact: (text: string) => string): Record<string, unknown> {
  const { outputs = {} } = resourcesOf(sealed).find(({ type }) => type === "pulumi:pulumi:Stack") ?? {};
  const plain = Object.entries(outputs).filter(
    ([name, value]) => !name.startsWith("unwind:") && !holdsSecrets(JSON.stringify(value)),
  );
  // A program can also export a secret's value without marking it.
  const redacted = (_: string, value: unknown): unknown => (typeof value === "string" ? redact(value) : value);
  return JSON.parse(JSON.stringify(Object.fromEntries(plain), redacted)) as Record<string, unknown>;
}
