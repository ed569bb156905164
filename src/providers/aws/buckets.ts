/** Opens an `s3://` backend. The SDK is loaded only for one. */
export const openBucket = async (
  url: string,
  env: Readonly<Record<string, string | undefined>>,
  signal: AbortSignal,
): Promise<Awaited<ReturnType<typeof import("./access/bucket.js").openBucket>> | undefined> =>
  url.startsWith("s3://") ? (await import("./access/bucket.js")).openBucket(url, env, signal) : undefined;
