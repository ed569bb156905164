/** The files of a self-managed backend, for the one thing that the CLI can't show: its locks. */
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Lock } from "../core/state/inspected-stack.js";
import { fullName, type StackName } from "../core/state/stack-names.js";
import type { CliOptions } from "./cli.js";
import { lockOf } from "./failures.js";

/** The folder of a `file://` backend. */
export function folderOf(url: string): string | undefined {
  return /^file:\/\/([^?]*)/.exec(url)?.[1]?.replace(/^~/, homedir());
}

/** Undefined where this kind of backend can't be asked. */
export async function readLocks(
  url: string,
  name: StackName,
  env: CliOptions["env"],
  signal: AbortSignal,
): Promise<Lock[] | undefined> {
  const key = `.pulumi/locks/${fullName(name)}/`;
  const folder = folderOf(url);
  let texts: string[] | undefined;
  if (folder !== undefined) texts = await readFolder(join(folder, key));
  else if (url.startsWith("s3://")) texts = await readBucket(new URL(url), key, env, signal).catch(() => undefined);
  return texts?.map(parseLock);
}

function parseLock(text: string): Lock {
  try {
    return lockOf(JSON.parse(text) as Parameters<typeof lockOf>[0]);
  } catch {
    return { holder: "a run that left an unreadable lock file", abandoned: false };
  }
}

async function readFolder(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => []);
  const texts = names
    .filter((name) => !name.endsWith(".attrs"))
    .map((name) => readFile(join(folder, name), "utf8").catch(() => undefined));
  return (await Promise.all(texts)).filter((text) => text !== undefined);
}

async function readBucket(url: URL, key: string, env: CliOptions["env"], abortSignal: AbortSignal): Promise<string[]> {
  const { GetObjectCommand, ListObjectsV2Command, S3Client } = await import("@aws-sdk/client-s3");
  const option = (...names: string[]): string | undefined =>
    names.map((name) => url.searchParams.get(name)).find((value) => value !== null) ?? undefined;
  const host = option("endpoint") ?? env.AWS_ENDPOINT_URL_S3 ?? env.AWS_ENDPOINT_URL;
  const scheme = option("disableSSL", "disable_https") === "true" ? "http" : "https";
  const profile = option("profile");
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const client = new S3Client({
    region: option("region") ?? env.AWS_REGION ?? env.AWS_DEFAULT_REGION,
    endpoint: host && (host.includes("://") ? host : `${scheme}://${host}`),
    forcePathStyle: option("s3ForcePathStyle", "use_path_style") === "true",
    requestHandler: { connectionTimeout: 5000, requestTimeout: 10_000, throwOnRequestTimeout: true },
    ...(accessKeyId && secretAccessKey && !profile
      ? { credentials: { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN } }
      : { profile: profile ?? env.AWS_PROFILE }),
  });
  try {
    const [Bucket, Prefix] = [url.host, join(url.pathname, key).replace(/^\//, "")];
    const { Contents = [] } = await client.send(new ListObjectsV2Command({ Bucket, Prefix }), { abortSignal });
    return await Promise.all(
      Contents.map(async ({ Key }) => {
        const { Body } = await client.send(new GetObjectCommand({ Bucket, Key }), { abortSignal });
        return (await Body?.transformToString()) ?? "";
      }),
    );
  } finally {
    client.destroy();
  }
}
