// cert-manager's admission webhook, behind a Service as its chart has it. Its controller doesn't run.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { certManager, certManagerCrds } from "../../../lab/install/operators.js";
import { programs } from "../../../lab/install/servers.js";
import { answers, freePort, LOOPBACK } from "../../../lab/servers/network.js";
import * as k from "../../support/kube.js";
import { createCrds, installed, launchOperator, scratchFolder } from "./process.js";

/** No kube-proxy runs, so the Service's address is given to the loopback device of the tests' own network. */
const CLUSTER_IP = "10.96.0.50";

export const WEBHOOK = "cert-manager-webhook";

/** Resolves to the process, and to the manifests that make the API server call it. One runs at a time. */
export async function startCertManagerWebhook(cluster, namespace) {
  await createCrds(cluster, installed(certManagerCrds));
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  await execa("ip", ["address", "replace", `${CLUSTER_IP}/32`, "dev", "lo"], { env });

  const dir = await scratchFolder("certificate");
  const [certificate, key] = [join(dir, "tls.crt"), join(dir, "tls.key")];
  const subject = ["-subj", `/CN=${WEBHOOK}`, "-addext", `subjectAltName=DNS:${WEBHOOK}.${namespace}.svc`];
  const request = ["req", "-x509", "-newkey", "rsa:2048", "-noenc", ...subject, "-out", certificate, "-keyout", key];
  await execa(installed(programs, "bin/openssl"), request);

  const health = await freePort();
  const server = await launchOperator(WEBHOOK, cluster, namespace, [
    installed(certManager, `bin/${WEBHOOK}`),
    "--kubeconfig=kubeconfig",
    "--secure-port=443",
    `--healthz-port=${health}`,
    "--metrics-listen-address=0",
    `--tls-cert-file=${certificate}`,
    `--tls-private-key-file=${key}`,
  ]);
  await server.until(() => answers(`http://${LOOPBACK}:${health}/healthz`));

  const service = k.object("v1", "Service", namespace, WEBHOOK, {
    spec: { clusterIP: CLUSTER_IP, selector: { app: WEBHOOK }, ports: [{ port: 443 }] },
  });
  const webhook = {
    name: "webhook.cert-manager.io",
    rules: [
      {
        apiGroups: ["cert-manager.io", "acme.cert-manager.io"],
        apiVersions: ["v1"],
        operations: ["CREATE", "UPDATE"],
        resources: ["*/*"],
      },
    ],
    clientConfig: {
      service: { namespace, name: WEBHOOK, path: "/validate" },
      caBundle: await readFile(certificate, "base64"),
    },
    admissionReviewVersions: ["v1"],
    failurePolicy: "Fail",
    sideEffects: "None",
  };
  const kind = "ValidatingWebhookConfiguration";
  const configuration = k.object("admissionregistration.k8s.io/v1", kind, undefined, WEBHOOK, { webhooks: [webhook] });
  return { server, service, configuration };
}
