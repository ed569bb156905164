import assert from "node:assert/strict";
import { judgeCluster, witnessesOf } from "../../../../src/providers/generic/gone-clusters.js";
import { resource } from "../../../support/states.js";

describe("a cluster that its provider doesn't find", () => {
  /** The provider finds all else that it is asked about. */
  function verdict(cluster, ...others) {
    const state = { resources: [cluster, ...others] };
    const exists = new Map([[cluster.urn, false], ...witnessesOf(cluster, state).map(({ urn }) => [urn, true])]);
    return judgeCluster(cluster, state, exists).status;
  }
  const cluster = resource("linode", "cluster", { id: "1234" });

  it("is gone if its id names the account", () => {
    const ids = [
      "projects/shop/locations/europe-west1/clusters/main",
      "https://container.googleapis.com/v1/projects/shop/locations/europe-west1/clusters/main",
      "/subscriptions/0000/resourceGroups/shop/providers/Microsoft.ContainerService/managedClusters/main",
    ];
    for (const id of ids) assert.equal(verdict({ ...cluster, id }), "gone", id);
    for (const id of ["main", "projects", "1234"]) assert.equal(verdict({ ...cluster, id }), "unknown", id);
  });

  it("is gone if the same provider finds what only that account can see", () => {
    const volume = resource("linode", "volume", { id: "5678" });
    assert.equal(verdict(cluster, volume), "gone");
    const unfit = [
      { id: "a-tag" },
      { external: true },
      { pendingReplacement: true },
      { provider: `${volume.provider}2` },
    ];
    for (const change of unfit)
      assert.equal(verdict(cluster, { ...volume, ...change }), "unknown", JSON.stringify(change));
  });

  it("is undecided where an old copy shares its URN", () => {
    const named = { ...cluster, id: "projects/shop/clusters/new" };
    assert.equal(verdict(named, { ...named, id: "projects/shop/clusters/old", delete: true }), "unknown");
  });
});
