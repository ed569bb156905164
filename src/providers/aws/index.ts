import type { Provider } from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { servedBy } from "./eks.js";
import { findHost } from "./host.js";
import { surveySite } from "./leftovers/survey.js";
import { prepare } from "./prepare.js";
import { sitesOf } from "./sites.js";

export const provider: Provider = {
  apiVersion: 2,
  name: "aws",

  async inspect(stack, context) {
    const sites = await sitesOf(stack, context);
    return {
      ...mergeFindings(sites.map(({ findings }) => findings)),
      uses: sites.flatMap(({ endpoint }) => endpoint ?? []),
      serves: servedBy(stack.state),
    };
  },

  prepare,

  async survey(stack, context) {
    const sites = await sitesOf(stack, context);
    return mergeFindings(await Promise.all(sites.map((site) => surveySite(site, stack.state, context))));
  },

  findHost,
};
