/** What an administrator adds to the pods that unwind creates itself: where they may run, and what they are given. */
import { z } from "zod";
import { suggest } from "../../core/text.js";
import { usageError } from "../../core/usage.js";

type Texts = Readonly<Record<string, string>>;

/** Each field is the Kubernetes field of that name, on the pod or its container. The API server checks their insides. */
export interface PodSettings {
  readonly labels?: Texts;
  readonly annotations?: Texts;
  readonly nodeSelector?: Texts;
  readonly tolerations?: readonly object[];
  readonly affinity?: object;
  readonly priorityClassName?: string;
  readonly imagePullSecrets?: readonly object[];
  readonly volumes?: readonly object[];
  readonly env?: readonly object[];
  readonly volumeMounts?: readonly object[];
  readonly resources?: object;
}

export interface PodTemplate {
  readonly metadata?: { readonly name?: string; readonly labels?: Texts };
  readonly spec: {
    readonly [field: string]: unknown;
    readonly volumes: readonly object[];
    readonly containers: readonly {
      readonly [field: string]: unknown;
      readonly env?: readonly object[];
      readonly volumeMounts: readonly object[];
    }[];
  };
}

const texts = z.record(z.string(), z.string());
const object = z.looseObject({});
const SHAPE = {
  labels: texts,
  annotations: texts,
  nodeSelector: texts,
  tolerations: z.array(object),
  affinity: object,
  priorityClassName: z.string(),
  imagePullSecrets: z.array(object),
  volumes: z.array(object),
  env: z.array(object),
  volumeMounts: z.array(object),
  resources: object,
} satisfies Record<keyof PodSettings, z.ZodType>;

const EXAMPLE = `Give a JSON object, such as {"nodeSelector":{"pool":"tools"}}.`;

export function checkPodSettings(value: unknown): PodSettings {
  const { data, error } = z.strictObject(SHAPE).partial().safeParse(value);
  if (data) return data;
  const [issue] = error.issues;
  if (issue?.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    throw usageError("podSettings", `"${key}" is not a setting`, suggest(key, Object.keys(SHAPE)));
  }
  throw usageError("podSettings", `${issue?.path.join(".") || "it"} is wrong (${issue?.message})`, EXAMPLE);
}

export function parsePodSettings(json: string | undefined): PodSettings | undefined {
  if (json === undefined) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    // The parser's own message quotes the text, which may hold a secret variable.
    throw usageError("podSettings", "it is not valid JSON", EXAMPLE);
  }
  return checkPodSettings(value);
}

/** The pod's own labels, variables and affinity win over the settings, because unwind relies on them. */
export function withPodSettings({ metadata, spec }: PodTemplate, settings: PodSettings = {}): PodTemplate {
  const { labels, annotations, affinity, volumes = [], env = [], volumeMounts = [], resources, ...rest } = settings;
  const annotated = { ...metadata, labels: { ...labels, ...metadata?.labels }, annotations };
  return {
    metadata: annotated,
    spec: {
      ...spec,
      ...rest,
      affinity: spec.affinity ?? affinity,
      volumes: [...spec.volumes, ...volumes],
      containers: spec.containers.map((container) => ({
        ...container,
        env: [...env, ...(container.env ?? [])],
        volumeMounts: [...container.volumeMounts, ...volumeMounts],
        resources: resources ?? container.resources,
      })),
    },
  };
}
