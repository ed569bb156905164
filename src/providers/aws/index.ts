import type { Provider } from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { clusterEndpoints } from "./eks.js";
import { findHost } from "./find-host.js";
import { surveyRegion } from "./leftovers/survey.js";
import { prepare } from "./prepare.js";
import { regionsOf } from "./regions.js";

export const provider: Provider = {
  apiVersion: 2,
  name: "aws",

  async inspect(stack, context) {
    const sites = await regionsOf(stack, context);
    return {
      ...mergeFindings(sites.map(({ findings }) => findings)),
      uses: sites.flatMap(({ endpoint }) => endpoint ?? []),
      serves: clusterEndpoints(stack.state),
    };
  },

  prepare,

  async survey(stack, context) {
    const sites = await regionsOf(stack, context);
    return mergeFindings(await Promise.all(sites.map((site) => surveyRegion(site, stack.state, context))));
  },

  findHost,
};
