// Real operators, for `npm run test:operators`. Each is the newest release that builds from its Go module.
import { basename, join } from "node:path";
import { cacheFolder, ensure, type Part } from "./cache.js";
import { condaPart } from "./conda.js";
import { goCommand, goFiles, goWrapper } from "./operators-go.js";
import { progressOn } from "./progress.js";

const ARGO_CD = { path: "github.com/argoproj/argo-cd/v3", version: "v3.2.6" };
const FLUX = { path: "github.com/fluxcd/kustomize-controller", version: "v1.9.6" };
const FLUX_SOURCES = { path: "github.com/fluxcd/source-controller", version: "v1.9.6" };
const KARPENTER = { path: "sigs.k8s.io/karpenter", version: "v1.12.1" };
const EXTERNAL_DNS = { path: "sigs.k8s.io/external-dns", version: "v0.21.0" };
const CERT_MANAGER = { path: "github.com/cert-manager/cert-manager", version: "v1.21.3" };
const TEKTON = { path: "github.com/tektoncd/pipeline", version: "v1.16.0" };

export const argoCd = goCommand("argocd", "Argo CD", ARGO_CD, "cmd");
export const argoCdCrds = goFiles("argocd-crds", "Argo CD's CRDs", [[ARGO_CD, "manifests/crds"]]);
export const redis = condaPart("redis", "Redis", ["redis-server=8"]);

export const flux = goCommand("kustomize-controller", "Flux's kustomize-controller", FLUX, ".");
export const fluxCrds = goFiles("flux-crds", "Flux's CRDs", [
  [FLUX, "config/crd/bases"],
  [FLUX_SOURCES, "config/crd/bases"],
]);

export const karpenter = goCommand("karpenter", "Karpenter", KARPENTER, "kwok");
export const karpenterCrds = goFiles("karpenter-crds", "Karpenter's CRDs", [
  [KARPENTER, "kwok/charts/crds"],
  [KARPENTER, "kwok/apis/crds"],
]);

export const externalDns = goCommand("external-dns", "external-dns", EXTERNAL_DNS, ".");

const WEBHOOK_MAIN = join(import.meta.dirname, "../operators/cert-manager-webhook.go");
export const certManager = goWrapper("cert-manager-webhook", "cert-manager's webhook", CERT_MANAGER, WEBHOOK_MAIN);
export const certManagerCrds = goFiles("cert-manager-crds", "cert-manager's CRDs", [[CERT_MANAGER, "deploy/crds"]]);

export const tekton = goCommand("tekton-controller", "Tekton's controller", TEKTON, "cmd/controller");
export const tektonConfig = goFiles("tekton-config", "Tekton's CRDs and settings", [[TEKTON, "config"]]);

const PARTS: Record<string, Part[]> = {
  argocd: [argoCd, argoCdCrds, redis],
  flux: [flux, fluxCrds],
  karpenter: [karpenter, karpenterCrds],
  "external-dns": [externalDns],
  "cert-manager": [certManager, certManagerCrds],
  tekton: [tekton, tektonConfig],
};

/** Installs the operators that these test files have in their names. One at a time, as a build uses every core. */
export async function installOperators(files: string[]): Promise<void> {
  const progress = progressOn(process.stderr);
  for (const [name, parts] of Object.entries(PARTS)) {
    if (!files.some((file) => basename(file).includes(name))) continue;
    for (const part of parts) await ensure(part, cacheFolder(), progress);
  }
}
