import { hostname, userInfo } from "node:os";

/** `name@host`. In CI the name is that of whoever started the job, since the system's own user says nothing there. */
export function whoRuns(env: Readonly<Record<string, string | undefined>>): string {
  const actor = env.GITHUB_ACTOR || env.GITLAB_USER_LOGIN || env.BUILDKITE_BUILD_CREATOR || env.CIRCLE_USERNAME;
  return `${actor || systemUser()}@${hostname()}`;
}

function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return `uid ${process.getuid?.()}`;
  }
}
