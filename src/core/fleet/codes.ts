import type { CodeCatalogue } from "../errors.js";

export const codes: CodeCatalogue = {
  "tags-unreadable": {
    means: "A stack's tags can't be read, so its environment counts as held, and no hold can be written.",
    remedy:
      "Get the right to read them, or fix the stack's `.pulumi-tags` file. A self-managed backend needs Pulumi 3.211 or later.",
  },
  "hold-not-saved": {
    means: "A hold or release was written, but the stack's tag reads back as something else.",
    remedy: "On Pulumi Cloud, an update that starts writes back the tags that it read. Let it end, and try again.",
  },
};
