import { textOf } from "../../../core/state/properties.js";
import { ignoreErrors } from "../access/errors.js";
import type { StoreKind } from "./store-kind.js";

interface Marker {
  readonly KeyMarker?: string;
  readonly VersionIdMarker?: string;
}

export const buckets: StoreKind = {
  types: /^aws:s3\/bucket(V2)?:/,
  setting: "forceDestroy",
  holds: "objects or their old versions",

  keyOf: (resource) =>
    /^aws:s3\/(bucketObject(v2)?|objectCopy):/.test(resource.type)
      ? // The provider drops leading slashes from a key.
        `${textOf(resource, "bucket")}/${textOf(resource, "key")?.replace(/^\/+/, "")}`
      : undefined,

  async *batches(store, session, account) {
    const s3 = await session.client("s3");
    // Names are global: once a bucket is deleted, another account may take its name.
    const bucket = { Bucket: store.id, ExpectedBucketOwner: account };
    let from: Marker | undefined = {};
    while (from) {
      const start: Marker = from;
      const page = await s3.listObjectVersions({ ...bucket, ...start }).catch(ignoreErrors(/^NoSuchBucket$/));
      const versions = [...(page?.Versions ?? []), ...(page?.DeleteMarkers ?? [])];
      if (!page || (versions.length === 0 && !page.IsTruncated)) return;
      from = page.IsTruncated
        ? { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker }
        : undefined;
      yield {
        items: versions.map(({ Key = "" }) => ({ label: Key, key: `${store.id}/${Key}` })),
        async remove() {
          const Objects = versions.map(({ Key, VersionId }) => ({ Key, VersionId }));
          const { Errors: [refused] = [] } = await s3.deleteObjects({ ...bucket, Delete: { Objects, Quiet: true } });
          if (refused) throw new Error(`${refused.Key} can't be deleted (${refused.Code}: ${refused.Message})`);
          // The marker named a version that is now gone.
          from &&= start;
        },
      };
    }
  },
};
