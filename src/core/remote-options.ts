/** The variable that carries a remote run's options, as JSON, to the `Environment` resource in the Deployment. */
export const FORWARDED_VARIABLE = "UNWIND_OPTIONS";

/** The options that the resource can honour. */
export const FORWARDED: readonly string[] = [
  ...["force", "concurrency", "parallel", "retries", "fullOnly", "runProgram", "remove", "requireExisting"],
  ...["timeout", "stageTimeout", "resourceTimeout", "finalizerGrace", "grace", "lockWait"],
];

/** The options that concern only the machine which starts a Deployment and follows it. */
const LOCAL = ["config", "stack", "env", "signal", "killSignal", "onEvent", "confirm", "remote", "logDir", "verbose"];

/** The options among these that a Deployment would drop. Any new option is one of them until it is listed above. */
export const droppedOptions = (options: object): string[] =>
  Object.entries(options)
    .filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value !== undefined && value !== false))
    .map(([name]) => name)
    .filter((name) => !FORWARDED.includes(name) && !LOCAL.includes(name));
