import { once } from "node:events";
import { defineCommand } from "./command.js";
import { numberFlag, switchFlag, textFlag } from "./flags.js";
import { watchSignals } from "./signals.js";
import { cleanerFlags, cleanerSettingsOf } from "./cleaner-flags.js";
import { VERSION } from "../system/version.js";

export const serveCommand = defineCommand({
  command: "serve",
  describe: "Serve /cleanWorkspaces over HTTP",
  flags: {
    issuer: { ...textFlag("issuer", "The realm's URL, as its tokens spell it"), demandOption: true },
    audience: textFlag("audience", "What tokens must be made out to (unwind)"),
    "jwks-url": textFlag("jwks-url", "The realm's keys; by default where Keycloak has them"),
    "admin-role": textFlag("admin-role", "The role that may clean for any user; by default none may"),
    "username-claim": textFlag("username-claim", "The claim by which Che names users (preferred_username)"),
    "username-prefix": textFlag("username-prefix", "What Che puts before that claim's value"),
    host: textFlag("host", "The address to listen on (127.0.0.1)"),
    port: numberFlag("port", "The port (8080)"),
    "max-requests": numberFlag("max-requests", "Cleanings in flight (32)"),
    "max-queued": numberFlag("max-queued", "Requests that may wait for their turn (1000)"),
    "always-200": switchFlag("Give failures the status 200 too, as che-tenant-maintainer does"),
    grace: textFlag("grace", "How long cleanings get to finish on shutdown (15s)"),
    ...cleanerFlags,
  },
  examples: [
    ["unwind serve --issuer https://sso.example.com/realms/che", "Let users clean their own DevWorkspaces"],
    ["unwind serve --issuer $ISSUER --che-url $CHE/api --always-200", "Stand in for che-tenant-maintainer"],
  ],
  async run(args) {
    const [{ startService }, { startTelemetry }] = await Promise.all([
      import("../service/service.js"),
      import("../system/telemetry.js"),
    ]);
    const telemetry = startTelemetry("unwind-service");
    const { signal } = watchSignals(() => telemetry.log.info("stopping"));
    const { issuer, audience = "unwind", jwksUrl, adminRole, usernameClaim, usernamePrefix } = args;
    const service = await startService(
      {
        realm: { issuer, audience, jwksUrl, adminRole, usernameClaim, usernamePrefix },
        settings: await cleanerSettingsOf(args),
        version: VERSION,
        host: args.host || undefined,
        port: args.port,
        maxRequests: args.maxRequests,
        maxQueued: args.maxQueued,
        grace: args.grace,
        always200: args["always-200"],
      },
      telemetry,
    );
    telemetry.log.info({ url: service.url, issuer, audience }, "listening");
    if (!signal.aborted) await once(signal, "abort");
    await service.stop();
    return 0;
  },
});
