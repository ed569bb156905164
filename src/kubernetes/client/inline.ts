/** Whether a `kubeconfig` setting holds the kubeconfig itself, rather than its path. */
export const isInline = (kubeconfig: string | undefined): boolean => /[\n{]/.test(kubeconfig ?? "");
