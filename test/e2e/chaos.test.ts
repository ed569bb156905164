import { chaosRound } from "../chaos/round.js";
import { Replicas } from "../support/replicas.js";
import { testServers } from "../support/servers.js";
import { testPostgres } from "../support/services.js";
import { removeWorlds } from "../support/world.js";

// `npm run chaos` runs many more.
describe("chaos", () => {
  let replicas, postgres;
  before(async () => ([replicas, postgres] = [new Replicas(await testServers()), await testPostgres()]));
  after(() => Promise.all([postgres.stop(), removeWorlds()]));

  for (const seed of [1, 2])
    it(`seed ${seed}: reruns finish, and every promise holds`, () => chaosRound(replicas, postgres, seed));
});
