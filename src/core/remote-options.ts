/** The variable that carries a remote run's options, as JSON, to the `Environment` resource in the Deployment. */
export const FORWARDED_VARIABLE = "UNWIND_OPTIONS";

/** The options that the resource can honour. */
export const FORWARDED = [
  ...["force", "concurrency", "parallel", "retries", "fullOnly", "runProgram", "remove", "requireExisting"],
  ...["timeout", "stageTimeout", "resourceTimeout", "finalizerGrace", "grace", "lockWait"],
] as const;
