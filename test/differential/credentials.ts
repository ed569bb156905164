// How one copy reaches the servers and opens its secrets: kubeconfigs, variables and files, as its scenario says.
import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { stringify } from "yaml";
import { apis } from "./apis.js";
import { usesAmbientKubeconfig } from "./repair.js";
import { resourcesOf } from "./scenario.js";

const PASSPHRASE = "differential-passphrase";

async function write(folders, name, text) {
  for (const folder of folders) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
}

/** A relative path in a variable is written in the repository and in each project, so either reading of it works. */
export async function kubeAccess(scenario, { server, ca, token }, { prefix, dir, home, repo, projects }) {
  const caPath = join(dir, "ca.crt");
  await writeFile(caPath, ca);
  const trust = {
    caFile: { "certificate-authority": caPath },
    sslCertFile: {},
    insecure: { "insecure-skip-tls-verify": true },
  }[scenario.trust] ?? { "certificate-authority-data": btoa(ca) };
  const whole = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "lab", cluster: { server, ...trust } }],
    users: [
      { name: "lab", user: { token } },
      { name: "expired", user: { token: "expired-token" } },
    ],
    contexts: ["lab", "expired"].map((name) => ({ name, context: { cluster: "lab", user: name } })),
    "current-context": "lab",
  };
  const kubeconfigs = {
    inline: stringify(whole),
    otherCurrent: stringify({ ...whole, "current-context": "expired" }),
    path: join(dir, "named.kubeconfig"),
  };
  await writeFile(kubeconfigs.path, kubeconfigs.inline);
  await write(projects, "project.kubeconfig", kubeconfigs.inline);
  if (resourcesOf(scenario).some(({ provider }) => provider === "limited")) {
    const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["*"] }];
    const user = { token: await (await apis()).kube.tokenWith(`${prefix}-limited`, rules) };
    kubeconfigs.limited = stringify({ ...whole, users: [{ name: "lab", user }] });
  }

  const env = { KUBECONFIG: undefined, SSL_CERT_FILE: scenario.trust === "sslCertFile" ? caPath : undefined };
  if (scenario.ambientKubeconfig === "home") {
    await write([home], ".kube/config", kubeconfigs.inline);
  } else if (scenario.ambientKubeconfig === "relative") {
    await write([repo, ...projects], "ambient.kubeconfig", kubeconfigs.inline);
    env.KUBECONFIG = "ambient.kubeconfig";
  } else if (scenario.ambientKubeconfig === "list") {
    await write([dir], "clusters.kubeconfig", stringify({ ...whole, users: [] }));
    await write([dir], "users.kubeconfig", stringify({ apiVersion: "v1", kind: "Config", users: whole.users }));
    env.KUBECONFIG = ["clusters", "users"].map((name) => join(dir, `${name}.kubeconfig`)).join(delimiter);
  } else if (usesAmbientKubeconfig(scenario)) {
    env.KUBECONFIG = kubeconfigs.path;
  }
  return { kubeconfigs, env };
}

export function keycloakAccess(scenario, { url, username, password }) {
  const isAmbient = resourcesOf(scenario).some(({ provider }) => ["default", "ambient"].includes(provider));
  const env = {
    KEYCLOAK_URL: url,
    KEYCLOAK_USER: username,
    KEYCLOAK_PASSWORD: password,
    KEYCLOAK_CLIENT_ID: "admin-cli",
    KEYCLOAK_CLIENT_TIMEOUT: "120",
  };
  return {
    keycloak: { url, username, password, clientId: "admin-cli", clientTimeout: 120 },
    env: isAmbient ? env : {},
  };
}

export async function secretsAccess({ secrets }, aws, { repo, projects }) {
  if (secrets === "kms") {
    const headers = {
      "x-amz-target": "TrentService.CreateKey",
      "content-type": "application/x-amz-json-1.1",
      authorization: `AWS4-HMAC-SHA256 Credential=${aws.accessKey}/20200101/${aws.region}/kms/aws4_request`,
    };
    const { KeyMetadata } = await (await fetch(aws.endpoint, { method: "POST", headers, body: "{}" })).json();
    const secretsProvider = `awskms://${KeyMetadata.KeyId}?region=${aws.region}&awssdk=v2`;
    return { secretsProvider, env: { PULUMI_CONFIG_PASSPHRASE: undefined } };
  }
  const file = { passphraseFile: join(repo, "passphrase"), relativePassphraseFile: "passphrase" }[secrets];
  if (!file) return { env: { PULUMI_CONFIG_PASSPHRASE: secrets === "emptyPassphrase" ? "" : PASSPHRASE } };
  await write([repo, ...projects], "passphrase", `${PASSPHRASE}\n`);
  return { env: { PULUMI_CONFIG_PASSPHRASE: undefined, PULUMI_CONFIG_PASSPHRASE_FILE: file } };
}
