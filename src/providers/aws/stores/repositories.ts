import { textOf } from "../../../core/state/properties.js";
import { hasErrorName } from "../access/errors.js";
import type { StoreKind } from "./store-kind.js";

/** An image that a multi-platform index names can go only after that index, in the next round. */
const HARMLESS_FAILURES = ["ImageNotFound", "ImageReferencedByManifestList"];

export const repositories: StoreKind = {
  types: /^aws:ecr\/repository:/,
  setting: "forceDelete",
  holds: "images",
  keyOf: () => undefined,

  async *batches(store, session) {
    const ecr = await session.client("ecr");
    const repository = { repositoryName: store.id, registryId: textOf(store, "registryId") };
    // By default ECR leaves archived images out of the list.
    const request = { ...repository, filter: { imageStatus: "ANY" as const } };
    try {
      for await (const { imageIds = [] } of ecr.paginateListImages(request, { pageSize: 100 })) {
        yield {
          items: imageIds.map(({ imageTag, imageDigest = "" }) => ({ label: imageTag ?? imageDigest })),
          async remove() {
            const digests = [...new Set(imageIds.map(({ imageDigest }) => imageDigest))];
            const { failures = [] } = await ecr.batchDeleteImage({
              ...repository,
              imageIds: digests.map((imageDigest) => ({ imageDigest })),
            });
            const refused = failures.find(({ failureCode = "" }) => !HARMLESS_FAILURES.includes(failureCode));
            if (refused) throw new Error(`${refused.imageId?.imageDigest} can't be deleted (${refused.failureReason})`);
          },
        };
      }
    } catch (error) {
      if (!hasErrorName(error, /^RepositoryNotFoundException$/)) throw error;
    }
  },
};
