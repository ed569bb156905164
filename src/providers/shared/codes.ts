import type { CodeCatalogue } from "../../core/errors.js";

export const codes: CodeCatalogue = {
  "deletion-protection": {
    means: "A resource's state has deletion protection on, so its provider or its cloud would refuse to delete it.",
    remedy:
      "Turn off the property that the message names, and run `pulumi up`. If it was turned off outside Pulumi, run `pulumi refresh`. No force word applies.",
  },
  "deletes-backend": {
    means: "A stack would delete the bucket, storage account or database that holds this environment's Pulumi state.",
    remedy:
      "Move every stack in that backend to another with `pulumi stack export --show-secrets` and `pulumi stack import`, or set `retainOnDelete` on the resource. No force word applies.",
  },
  "deletes-secrets-key": {
    means: "A stack would delete the key that encrypts its own secrets, or those of a stack that is still live then.",
    remedy:
      "Run `pulumi stack change-secrets-provider` for each stack that the message names, or set `retainOnDelete` on the key. No force word applies.",
  },
};
