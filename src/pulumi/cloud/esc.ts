/** Opens a stack's ESC environment with the two requests that Pulumi makes before each operation. */
import type { CloudApi } from "./api.js";

interface Value {
  readonly value?: unknown;
  readonly secret?: boolean;
}

/** What an environment adds to the variables of Pulumi's providers. */
export interface OpenedEnvironment {
  readonly variables: Readonly<Record<string, string>>;
  /** The content of each file, by the variable that is to name it. */
  readonly files: Readonly<Record<string, string>>;
  readonly secrets: readonly string[];
}

/** As long as Pulumi asks for. */
const LIFETIME = "2h0m0s";

/** `definition` is the `environment` of a settings file: a list of names, or an environment written out. */
export async function openEnvironment(
  api: CloudApi,
  organization: string,
  definition: unknown,
  signal: AbortSignal,
): Promise<OpenedEnvironment | undefined> {
  const path = `/api/esc/environments/${organization}/yaml/open`;
  const body = Array.isArray(definition) ? { imports: definition } : definition;
  const session = await api.post<{ id?: string }>(`${path}?duration=${LIFETIME}`, body, signal);
  type Opened = { properties?: Record<string, Value | undefined> };
  const opened = session?.id ? await api.get<Opened>(`${path}/${encodeURIComponent(session.id)}`, signal) : undefined;
  if (!opened) return undefined;

  const [variables, files] = [scalarsIn(opened.properties?.environmentVariables), scalarsIn(opened.properties?.files)];
  const byName = (all: Scalar[]): Record<string, string> =>
    Object.fromEntries(all.map(({ name, text }) => [name, text]));
  return {
    variables: byName(variables),
    files: byName(files),
    secrets: [...variables, ...files].filter(({ secret }) => secret).map(({ text }) => text),
  };
}

interface Scalar {
  readonly name: string;
  readonly text: string;
  readonly secret?: boolean;
}

/** Pulumi skips lists and objects, and takes null as empty text. */
function scalarsIn(section: Value | undefined): Scalar[] {
  return Object.entries((section?.value ?? {}) as Record<string, Value>).flatMap(([name, { value, secret }]) =>
    value && typeof value === "object" ? [] : { name, text: String((value as string | undefined) ?? ""), secret },
  );
}
