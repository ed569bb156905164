import assert from "node:assert/strict";
import picocolors from "picocolors";
import { blockersText, planText } from "../../../src/cli/screen/plan.js";
import { summaryText } from "../../../src/cli/screen/summary.js";
import { destroySteps } from "../../../src/core/plan/destroy-steps.js";
import { composePlan } from "../../../src/core/plan/compose.js";
import { mergeFindings } from "../../../src/core/report/diagnostics.js";
import { buildReport, newProgress } from "../../../src/core/report/report.js";
import { orderSteps } from "../../../src/core/plan/stages.js";
import { scopeDestroy } from "../../../src/core/plan/destroy-scope.js";
import { reportMarkdown } from "../../../src/formats/markdown.js";
import { planMermaid } from "../../../src/formats/mermaid.js";
import { member } from "../../support/states.js";

const colors = picocolors.createColors(false);
const HOSTILE = 'echo "]\n```\n<img src=x> | %%{init}%% \u001b[2J';

function planOf(hook) {
  const members = [
    member("cluster"),
    member("apps", { config: { hostedBy: "cluster", hooks: { beforeDestroy: hook } } }),
    member("dns", { state: undefined }),
  ];
  const scope = scopeDestroy(members, {});
  const components = members.slice(0, 2).map((member) => destroySteps({ stack: member, providers: [], decisions: [] }));
  const tasks = orderSteps({ ...scope, operation: "destroy", components });
  return composePlan({
    ...scope,
    operation: "destroy",
    environment: "dev",
    backend: "file:///state",
    steps: tasks,
    diagnosticsOf: () => mergeFindings([]),
  });
}

/** Apps goes, and the cluster fails with this cause. */
function reportOf(plan, cause) {
  const at = (seconds) => new Date(seconds * 1000).toISOString();
  const times = [
    [0, 1],
    [1, 10],
    [10, 40],
  ];
  const steps = plan.steps.map(({ id }, index) => [
    id,
    { status: index < 2 ? "done" : "failed", start: at(times[index][0]), end: at(times[index][1]) },
  ]);
  const findings = [{ blockers: [{ code: "pulumi-failed", object: "Vpc main", cause, next: "Run it again." }] }];
  const ledgers = new Map([
    ["apps", { ...newProgress(), left: [] }],
    ["cluster", { ...newProgress(), findings, left: ["urn"] }],
  ]);
  return buildReport(plan, { dryRun: false, start: at(0), end: at(41), steps: new Map(steps), progress: ledgers });
}

describe("screens", () => {
  it("show the plan", () => {
    assert.equal(
      planText(planOf("./backup.sh"), colors),
      `
Stage 1
  apps  organization/apps/dev
    on cluster (hostedBy)
    • run beforeDestroy: ./backup.sh
    • destroy 1 resource

Stage 2
  cluster  organization/cluster/dev
    • destroy 1 resource

Left alone
  dns  organization/dns/dev  no such stack
`,
    );
  });

  it("show the summary with its timeline", () => {
    assert.equal(
      summaryText(reportOf(planOf("./backup.sh"), "it has dependencies"), colors),
      `  apps     destroyed  ██████··················    10s  1 deleted
  cluster  failed     ······██████████████████    30s  1 left
  dns      absent     organization/dns/dev: no such stack

1 blocker
  cluster
    ✗ Vpc main: it has dependencies [pulumi-failed]
      → Run it again.

The destroy of dev failed after 41s. Running the command again goes on from here.`,
    );
  });
});

describe("others' text stays text", () => {
  const plan = planOf(HOSTILE);
  const report = reportOf(plan, HOSTILE);

  it("on a terminal", () =>
    assert.ok(!(planText(plan, colors) + blockersText(report, colors).join()).includes("\u001b")));

  it("in a diagram", () => {
    const node = planMermaid(plan).split("\n")[2];
    assert.match(node, /^ {4}c0\["apps<br>run beforeDestroy#58; echo #34;#93;#10;[\w #;]+<br>destroy 1 resource"\]$/);
  });

  it("in Markdown", () => {
    const markdown = reportMarkdown(report);
    assert.deepEqual(markdown.match(/```.*/g), ["```mermaid", "```"]);
    assert.doesNotMatch(markdown, /(?<!\\)<img/);
    assert.match(
      markdown,
      /- run beforeDestroy +echo +img src x +init +2J :done, 1970-01-01T00:00:00.000, 1970-01-01T00:00:01.000/,
    );
  });
});
