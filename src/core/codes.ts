import type { CodeCatalogue } from "./errors.js";

const entry = (means: string, remedy: string): CodeCatalogue[string] => ({ means, remedy });
const FORGET = "If it is gone for good, `--force unreachable` forgets its resources, after a backup.";

export const codes: CodeCatalogue = {
  usage: entry(
    "A flag or an option is wrong. Exit code 2.",
    "The message names it; `unwind COMMAND --help` lists all.",
  ),
  config: entry(
    "A mistake in the config, or in a project that it names. Exit code 2.",
    "Fix it at the line and column given.",
  ),
  "no-config": entry("No `unwind.yaml` is in the working folder or above.", "Run `unwind init`, or give `--config`."),
  cycle: entry(
    "Components depend on each other, by the config or by what their states show. Exit code 2.",
    "Remove a declared edge, or switch off one from state with `independentOf`.",
  ),
  "no-pulumi": entry("`pulumi` is not on PATH, or is too old.", "Install or upgrade the Pulumi CLI."),
  "no-login": entry(
    "Pulumi has no backend, or its token is rejected.",
    "Run `pulumi login`, or set `PULUMI_ACCESS_TOKEN`.",
  ),
  "tunnel-closed": entry(
    "A `connect` command ended, or its port accepted nothing in time. That shows nothing about the far end.",
    "Try the command by hand, or raise its `timeout`. `--force unreachable` goes on without it.",
  ),
  "port-taken": entry(
    "A tunnel's port was in use before its command started, so it may lead anywhere.",
    "Stop what listens there, or use another port.",
  ),
  unconfirmed: entry("There is something to destroy, and no terminal to ask on.", "Add `--yes`."),
  "missing-stack": entry(
    "A stack that is required isn't there. Pulumi Cloud says the same of one that the token may not see.",
    "Check the name, the backend and the token's role.",
  ),
  "missing-backend": entry(
    "The backend is a folder that doesn't exist, so nothing shows that the stacks are gone.",
    "Check `PULUMI_BACKEND_URL`, the project's `backend` and `pulumi whoami -v`. If it was never used, create the folder.",
  ),
  "renamed-project": entry(
    "A component has no stack, but its settings file has the secrets key of a live stack of the same name in another project.",
    "Put the old name back in `Pulumi.yaml`, or move the stack with `pulumi stack rename`. `--force foreign` goes on without it.",
  ),
  "preview-failed": entry(
    "`pulumi destroy --preview-only` fails, so the destroy would too. The cause is in Pulumi's own words.",
    "Fix what Pulumi reports. Hooks run after this check, so what it needs, such as a plug-in, must be there before the run.",
  ),
  "retained-lost": entry(
    "A resource with `retainOnDelete` existed when the plan was made, and is gone now. The plan didn't announce that.",
    "Look for what deleted it, such as its owner or a controller, and restore it if it is needed.",
  ),
  "wrong-project": entry(
    "The backend has the old layout, in which projects share stack names, and this stack is another project's.",
    "Give each component a `stack` of its own, or run `pulumi state upgrade`.",
  ),
  "protected-environment": entry(
    "The config protects this environment, or the one that a stack belongs to.",
    "Add `--force environment`.",
  ),
  protected: entry(
    "Resources have Pulumi's `protect` option.",
    "`--force protected` lifts it in the state, after a backup.",
  ),
  locked: entry(
    "Another run holds the stack, and didn't let go within `--lock-wait`. A lock of a dead process on this machine is cleared without asking.",
    "Let it finish. If it is dead, add `--force locks`.",
  ),
  secrets: entry(
    "The stack's secrets, or a backup, can't be opened.",
    "Set `PULUMI_CONFIG_PASSPHRASE`, or get access to the stack's key. Stacks with different passphrases need a run each, with `--only`.",
  ),
  "pending-create": entry(
    "An `up` was killed in mid-create, so the resource may exist without being in the state.",
    "Look for it, and delete it or adopt it with `pulumi refresh`. `--force pending` goes on, and the report lists it as a possible leak.",
  ),
  "needs-program": entry(
    "The state has delete hooks, which live in the program.",
    "Add `--run-program`; the component needs its `dir`.",
  ),
  "live-dependent": entry(
    "`--only` names a component that a live one depends on.",
    "Add `--with-dependents`, or name that one too.",
  ),
  "foreign-stack": entry(
    "A live stack that doesn't go first references one of ours, or has resources in our realm.",
    "Destroy it first, or add it to the config. `--force foreign` goes on regardless.",
  ),
  "cluster-unreachable": entry(
    "A Kubernetes API doesn't answer, but its cluster exists. Destroying it undrained would leak load balancers and volumes.",
    "Restore the way to it: VPN, firewall, endpoint access. `--force unreachable` destroys the cluster, and then forgets what was in it.",
  ),
  "host-unproven": entry(
    "An API doesn't answer and its host's stack is empty or missing, but nothing proves that it went with the host: it may have been retained.",
    `Read the host's history, as the message shows. ${FORGET}`,
  ),
  "endpoint-dead": entry(
    "An API doesn't answer, and no host of it is known to go in this run.",
    `Make it reachable, or name its host in \`hostedBy\`. ${FORGET}`,
  ),
  "proxy-failed": entry(
    "The proxy is stopped, can't be found or refuses us. That shows nothing about the server, so no force word applies.",
    "Start the proxy, or correct `HTTPS_PROXY`, `HTTP_PROXY` or `NO_PROXY`. docs/network.md covers a proxy that is saved in the state.",
  ),
  "data-stays": entry(
    "A service doesn't answer, and its data outlives this run: in `dataIn`, a retained volume or a retained resource.",
    "Start it again, so that its configuration can be deleted. `--force unreachable` forgets it instead, and leaves it in that data.",
  ),
  "provider-replaced": entry(
    "An API doesn't answer, and its provider's replacement was cut short, so one URN stands for the old and the new. Forgetting by it would lose live resources.",
    "Drop the dead one with `pulumi state delete --target-dependents`.",
  ),
  "check-failed": entry(
    "A provider's check broke off, on a server error or the like, so what it guards against is unknown.",
    "Run again. `--full-only` goes on without it, as plain Pulumi would.",
  ),
  "backend-silent": entry(
    "A short call to the backend didn't end within five minutes.",
    "Check the way to the backend, and run again.",
  ),
  "endpoint-returned": entry("An API that was dead in the plan answered when it was to be forgotten.", "Run again."),
  backup: entry(
    "The backup folder can't be written, and the plan edits a state. Nothing that needs the backup was done.",
    "Name a writable folder with `--backup-dir`.",
  ),
  "read-only": entry("The state may not be imported, and a step needs that.", "Get write access to the backend."),
  "state-moved": entry(
    "The stack changed after the plan was made: an entry was added, removed or given other options, or the state vanished.",
    "Find out who changed it, and run again for a new plan.",
  ),
  "state-invalid": entry("Pulumi finds the state inconsistent.", "Run `pulumi state repair`."),
  "restore-refused": entry(
    "The backup is from another backend, or restoring it would forget resources that were deployed since.",
    "Log in to its backend, or destroy the newer resources first.",
  ),
  "hook-failed": entry(
    "A hook failed, and with it its component.",
    "Fix it and run again. An `afterDestroy` hook must be run by hand, as a rerun finds its component absent.",
  ),
  "pulumi-failed": entry(
    "Pulumi failed, and the fault was permanent or outlasted `--retries`. The cause is in Pulumi's own words.",
    "Fix what Pulumi reports, and run again: it goes on from what is left.",
  ),
  "resource-timed-out": entry(
    "One resource took longer to delete than its time-out allows.",
    "Find what holds it, or allow more with `--resource-timeout`.",
  ),
  "timed-out": entry(
    "The run, a stage or a component ran out of time. The cause names what was under way. Exit code 9.",
    "Run again, or allow more time.",
  ),
  cancelled: entry("A signal stopped the run, or it wasn't confirmed. Exit code 8.", "Run again."),
  "deployment-failed": entry(
    "The Deployment of a `--remote` run failed, or could no longer be followed.",
    "Read its log in the console.",
  ),
  "not-a-destroy": entry(
    "Pulumi asked to delete the `Environment` resource, and nothing proves that the operation is a destroy.",
    "Set `UNWIND_DESTROY=true` for a `pulumi destroy`. After a rename or removal, drop the old entry with `pulumi state delete`.",
  ),
  unexpected: entry("A fault that unwind has no name for.", "Run again with `UNWIND_DEBUG=1`, and report it."),
};
