import type { Provider } from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { clusterEndpoints } from "./eks.js";
import { findHost } from "./find-host.js";
import { surveyRegion } from "./leftovers/survey.js";
import { manifest } from "./manifest.js";
import { prepare } from "./prepare.js";
import { regionsOf } from "./regions.js";
import { selectRelated } from "./related.js";

export const provider: Provider = {
  apiVersion: 2,
  name: manifest.name,
  packages: manifest.packages,

  async inspect(stack, context) {
    const regions = await regionsOf(stack, context);
    return {
      ...mergeFindings(regions.map(({ findings }) => findings)),
      uses: regions.flatMap(({ endpoint }) => endpoint ?? []),
      serves: clusterEndpoints(stack.state),
    };
  },

  prepare,

  async survey(stack, context) {
    const regions = await regionsOf(stack, context);
    return mergeFindings(await Promise.all(regions.map((region) => surveyRegion(region, stack.state, context))));
  },

  findHost,
  selectRelated,
  sweepsVolume: (id) => id.startsWith("vol-"),
};
