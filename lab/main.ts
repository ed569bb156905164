// The entry point of `npm run lab`, `demo`, `deploy`, `destroy`, `plan` and `status`. Each loads only what it needs.
import { resolve } from "node:path";
import type { LabStatus } from "./cloud/status.js";
import { LabError } from "./errors.js";
import { LAB_FOLDER } from "./selection.js";

const USAGE = `Usage: npm run lab -- up|down|status|service

  up       install what is missing, and start the lab with the data it had
  down     stop it, keeping its data
  status   show what runs; exits 1 if the lab is stopped
  service  deploy dev if need be, and try \`unwind serve\` on a user's workspaces`;

function describe(status: LabStatus | undefined): string {
  if (!status) return "The lab is stopped.";
  const { pid, ready, aws, cluster } = status;
  const rows: [string, string][] = [
    ["AWS API", aws],
    ["Kubernetes", cluster ? `${cluster.server} (EKS cluster ${cluster.name})` : "off, until an EKS cluster exists"],
    ...(cluster?.pods ?? []).map((pod): [string, string] => ["Process", `pod ${pod}`]),
    ...(cluster?.loadBalancers ?? []).map((it): [string, string] => [
      "Load balancer",
      `${it.address} (Service ${it.service})`,
    ]),
  ];
  return [
    `The lab is ${ready ? "running" : "starting"}, as process ${pid}.`,
    ...rows.map(([name, value]) => `  ${name.padEnd(15)}${value}`),
    `\`. ${LAB_FOLDER}/env\` points a shell's pulumi, kubectl and helm at it.`,
  ].join("\n");
}

async function main([command, ...args]: string[]): Promise<number> {
  if (command === "unwind") return (await import("./unwind.js")).unwindWithLab(args);

  const dir = resolve(LAB_FOLDER);
  switch (args.length === 0 && command) {
    case "demo":
      return (await import("./demo.js")).demo();
    case "service":
      return (await import("./service.js")).tryService();
    case "up":
      console.log(describe(await (await import("./cloud/control.js")).up(dir)));
      return 0;
    case "down": {
      const wasRunning = await (await import("./cloud/control.js")).down(dir);
      console.log(wasRunning ? `The lab is stopped. Its data stays in ${dir}.` : "The lab wasn't running.");
      return 0;
    }
    case "status": {
      const status = await (await import("./cloud/status.js")).askStatus(dir);
      console.log(describe(status));
      return status ? 0 : 1;
    }
    case "--help":
      console.log(USAGE);
      return 0;
    default:
      console.error(command === "demo" ? "The demo takes no arguments." : USAGE);
      return 2;
  }
}

try {
  process.exitCode = await main(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof LabError)) throw error;
  console.error(error.message);
  process.exit(1); // Ends the installs that still run beside a failed one.
}
