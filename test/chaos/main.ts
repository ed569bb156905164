// Usage: npm run chaos -- [ROUNDS] [FIRST SEED]
import pLimit from "p-limit";
import { Replicas } from "../support/replicas.js";
import { testServers } from "../support/servers.js";
import { testPostgres } from "../support/services.js";
import { removeWorlds } from "../support/world.js";
import { chaosRound } from "./round.js";

const [rounds = 50, first = 1] = process.argv.slice(2).map(Number);
const replicas = new Replicas(await testServers());
const postgres = await testPostgres();
let [struck, broken] = [0, 0];
await pLimit(4).map(
  Array.from({ length: rounds }, (_, index) => first + index),
  async (seed) => {
    try {
      const faults = await chaosRound(replicas, postgres, seed);
      struck += faults;
      console.log(`✔ seed ${seed}: ${faults} struck`);
    } catch (error) {
      broken++;
      console.log(`✗ ${error.message}`);
    }
  },
);
await Promise.all([postgres.stop(), removeWorlds()]);
console.log(`${rounds - broken} of ${rounds} rounds kept every promise, through ${struck} faults.`);
process.exit(broken > 0 ? 1 : 0);
