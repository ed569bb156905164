// A Pulumi provider for any package. Its cloud is the file CLOUD_FILE, which lists the ids that each account has, and
// CLOUD_ACCOUNT says whose credentials it holds. Each read is logged to CLOUD_FILE.log.
import { appendFileSync, readFileSync } from "node:fs";
import { main } from "@pulumi/pulumi/provider/server.js";

const { CLOUD_FILE: file, CLOUD_ACCOUNT: account } = process.env;

await main(
  {
    version: "1.0.0",
    create: async (_urn, { cloudId, ...outs }) => ({ id: cloudId, outs }),
    async read(id, _urn, props) {
      appendFileSync(`${file}.log`, `${id}\n`);
      const ids = JSON.parse(readFileSync(file, "utf8"))[account];
      if (!ids) throw new Error("401 Unable to authenticate you");
      return ids.includes(id) ? { id, props } : { id: "" };
    },
  },
  process.argv.slice(2),
);
