/**
 * A destroy that runs the program configures the default providers anew, from the stack's settings, and saves the
 * result in the state. Without a settings file they would lose their kubeconfig or region, and might reach another
 * cluster or account. So such a stack gets the settings that its state records for them.
 */
import { holdsSecrets } from "../core/state/secrets.js";
import { isProvider, nameOf, packageOf, resourcesOf, type State } from "../core/state/state.js";
import { settingsText } from "./cloud/recorded-settings.js";
import { revealState } from "./stack-secrets.js";
import type { Workspace } from "./workspace.js";

/** The inputs that Pulumi adds itself. */
const NOT_SETTINGS = new Set(["version", "pluginDownloadURL", "__internal", "__defaults"]);

/** By config key, such as `aws:region`. */
function defaultProviderInputs(state: State): Map<string, unknown> {
  const providers = resourcesOf(state).filter((it) => isProvider(it) && /^default(_|$)/.test(nameOf(it.urn)));
  return new Map(
    providers.flatMap((provider) =>
      Object.entries(provider.inputs ?? {})
        .filter(([name]) => !NOT_SETTINGS.has(name))
        .map(([name, value]) => [`${packageOf(provider)}:${name}`, value] as const),
    ),
  );
}

const asText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Does nothing on Pulumi Cloud, which records the whole config: see `Workspace.useRecordedSettings`. */
export async function supplyProviderSettings(workspace: Workspace, sealed: State, signal: AbortSignal): Promise<void> {
  if (workspace.backend.isCloud || workspace.providerSettings || (await workspace.settings())) return;
  const inputs = [...defaultProviderInputs(sealed)];
  if (inputs.length === 0) return;

  const secret = inputs.filter(([, value]) => holdsSecrets(JSON.stringify(value))).map(([key]) => key);
  const plain = inputs
    .filter(([key]) => !secret.includes(key))
    .map(([key, value]) => [key, { string: asText(value) }] as const);
  const path = await workspace.scratchFile("providers.yaml", settingsText(Object.fromEntries(plain)));
  if (secret.length > 0) {
    // The preflight conceals these secrets when it opens the state.
    const revealed = defaultProviderInputs(await revealState(workspace, sealed, signal, () => {}));
    for (const key of secret) {
      const input = asText(revealed.get(key));
      await workspace.run(["config", "set", "--secret", key, "--config-file", path], { signal, input });
    }
  }
  workspace.providerSettings = path;
}
