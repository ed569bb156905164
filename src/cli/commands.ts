import type { Described } from "./command.js";
import { controllerCommand } from "./controller.js";
import { deployCommand } from "./deploy.js";
import { destroyCommand } from "./destroy.js";
import { drainCommand } from "./drain.js";
import { holdCommand } from "./hold.js";
import { initCommand } from "./init.js";
import { listCommand } from "./list.js";
import { planCommand } from "./plan.js";
import { restoreCommand } from "./restore.js";
import { serveCommand } from "./serve.js";
import { statusCommand } from "./status.js";
import { workspacesCommand } from "./workspaces.js";

/** Each loads its action only when it runs, so that `--help` is quick. */
export const commands: Described[] = [
  destroyCommand,
  deployCommand,
  planCommand,
  statusCommand,
  listCommand,
  holdCommand,
  initCommand,
  restoreCommand,
  drainCommand,
  controllerCommand,
  serveCommand,
  workspacesCommand,
];
