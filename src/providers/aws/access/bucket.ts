/** Reads the bucket of an `s3://` backend, reaching it as Pulumi does. The URL's parameters are those of gocloud.dev. */
import { text } from "node:stream/consumers";
import type { Readable } from "node:stream";
import { readProfiles, regionOf } from "./profiles.js";
import { openSession } from "./session.js";
import { settingsOf, type Settings } from "./settings.js";

/** Keys are relative to the backend's root. Every failure throws, a missing key (`NoSuchKey`) included. */
export interface Bucket {
  /** All keys that begin with `prefix`, at any depth. */
  list(prefix: string): Promise<string[]>;
  read(key: string): Promise<string>;
  /** Ends the requests that are under way. */
  close(): void;
}

/** `dir` is Pulumi's working folder, which relative paths in `env` start from. */
export async function openBucket(
  url: string,
  env: Settings["env"],
  signal: AbortSignal,
  dir = process.cwd(),
): Promise<Bucket> {
  const { host: Bucket, pathname, searchParams } = new URL(url);
  const folder = decodeURIComponent(pathname).replace(/^\/+/, "");
  const root = (searchParams.get("prefix") ?? "") + (folder === "" || folder.endsWith("/") ? folder : `${folder}/`);

  const settings = settingsOf(providerSettingsFrom(searchParams), { env, dir });
  const profiles = await readProfiles(settings);
  const region = regionOf(settings, profiles);
  if (!region) throw new Error("no AWS region is set: add ?region=NAME to the backend's URL, or set AWS_REGION");

  const closed = new AbortController();
  let shared: Promise<unknown> | undefined;
  const s3 = await openSession(
    { settings, profiles, region },
    {
      signal: AbortSignal.any([signal, closed.signal]),
      // A session shares one value, its credentials.
      once: <T>(_key: string, compute: () => Promise<T>) => (shared ??= compute()) as Promise<T>,
      conceal: () => undefined,
    },
  ).client("s3");

  return {
    async list(prefix) {
      const keys: string[] = [];
      let ContinuationToken: string | undefined;
      do {
        const page = await s3.listObjectsV2({ Bucket, Prefix: root + prefix, ContinuationToken });
        for (const { Key = "" } of page.Contents ?? []) keys.push(Key.slice(root.length));
        ContinuationToken = page.NextContinuationToken;
      } while (ContinuationToken);
      return keys;
    },
    read: async (key) => text((await s3.getObject({ Bucket, Key: root + key })).Body as Readable),
    close: () => closed.abort(new Error("the bucket was closed")),
  };
}

/** The URL's parameters, under the names that the AWS provider has for the same settings. */
function providerSettingsFrom(parameters: URLSearchParams): Record<string, unknown> {
  const isOn = (...names: string[]): boolean => names.some((name) => /^(1|t|true)$/i.test(parameters.get(name) ?? ""));
  let endpoint = parameters.get("endpoint");
  if (endpoint && !endpoint.includes("://")) endpoint = `${isOn("disableSSL") ? "http" : "https"}://${endpoint}`;
  if (endpoint && isOn("disable_https")) endpoint = endpoint.replace(/^https:/, "http:");
  return {
    region: parameters.get("region"),
    profile: parameters.get("profile"),
    assumeRole: { roleArn: parameters.get("role") },
    endpoints: { s3: endpoint },
    s3UsePathStyle: isOn("s3ForcePathStyle", "use_path_style", "hostname_immutable"),
    useFipsEndpoint: isOn("fips"),
    useDualstackEndpoint: isOn("dualstack"),
  };
}
