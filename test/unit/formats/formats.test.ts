import assert from "node:assert/strict";
import picocolors from "picocolors";
import { wrap } from "../../../src/cli/output.js";
import { Board } from "../../../src/cli/screen/board.js";
import { fleetText } from "../../../src/cli/screen/fleet.js";
import { Shown } from "../../../src/cli/screen/shown.js";
import { blockersText, planText, whatGoes } from "../../../src/cli/screen/plan.js";
import { summaryText } from "../../../src/cli/screen/summary.js";
import { destroySteps } from "../../../src/core/plan/destroy-steps.js";
import { composePlan } from "../../../src/core/plan/compose.js";
import { mergeFindings } from "../../../src/core/report/diagnostics.js";
import { buildReport, newProgress } from "../../../src/core/report/report.js";
import { orderSteps } from "../../../src/core/plan/stages.js";
import { scopeDestroy } from "../../../src/core/plan/destroy-scope.js";
import { fleetMarkdown, reportMarkdown } from "../../../src/formats/markdown.js";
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

/** The report, with these fields laid over its components, by id. */
const amended = (report, changes) => ({
  ...report,
  components: report.components.map((it) => ({ ...it, ...changes[it.id] })),
});

describe("the screen", () => {
  const plan = planOf("./backup.sh");
  const event = (body) => ({ environment: "dev", time: new Date(0).toISOString(), ...body });

  it("keeps an indent that is partly coloured", () =>
    assert.equal(
      wrap("  \u001b[2m  one two three four five six seven\u001b[22m", 26),
      "  \u001b[2m  one two three four\n      five six seven\u001b[22m",
    ));

  it("wraps between words, under the line's own indent, and leaves a long path whole", () =>
    assert.equal(
      wrap("  one two three four five six seven /a/path/that/is/longer/than/the/screen\nshort", 26),
      "  one two three four\n    five six seven\n    /a/path/that/is/longer/than/the/screen\nshort",
    ));

  it("prints a warning once, though the plan, each destroy and the summary have it", () => {
    const warned = { apps: { warnings: ["deprecated"] }, cluster: { warnings: ["deprecated"] } };
    const shown = new Shown();
    const board = new Board(colors, { showPlan: true, shown });
    const screen = [
      ...board.take(event({ type: "plan", plan: amended(plan, warned) })),
      ...["apps", "apps", "cluster"].flatMap((component) =>
        board.take(event({ type: "warning", component, message: "deprecated" })),
      ),
      summaryText({ ...amended(reportOf(plan, "no"), warned), warnings: ["not in the plan"] }, colors, shown),
    ].join("\n");
    assert.deepEqual(screen.match(/warning: .*/g), [
      "warning: deprecated",
      "warning: as for apps above",
      "warning: not in the plan",
    ]);
  });

  it("shows Pulumi's lines, and the last ones of a silent step", () => {
    const board = new Board(colors, { fleet: true });
    assert.deepEqual(board.take(event({ type: "log", component: "apps", line: "\u001b[31mred" })), ["dev/apps │ red"]);
    assert.deepEqual(board.take(event({ type: "quiet", component: "apps", silentMs: 60_000, lines: ["deleting"] })), [
      "… dev/apps: no news for 1m; its last lines were:",
      "dev/apps │ deleting",
    ]);
  });

  it("asks about what goes, and not about what is left alone", () =>
    assert.equal(whatGoes(plan), "2 resources of apps, cluster"));
});

describe("reports", () => {
  const report = reportOf(planOf("./backup.sh"), "it has dependencies");
  const both = (it) => [summaryText(it, colors), reportMarkdown(it)];

  it("name the force word of each blocker that has one", () => {
    const blockers = [{ code: "x", object: "Bucket b", cause: "it isn't empty", next: "Empty it.", force: "data" }];
    for (const text of both(amended(report, { cluster: { blockers } }))) assert.match(text, /--force data=cluster/);
  });

  it("show outputs, a cancelled component as such, and a failed step's last lines with its log", () => {
    const steps = report.steps.map((it) => ({
      ...it,
      log: `/logs/${it.status}.log`,
      tail: ["```", `it ${it.status}`],
    }));
    const changes = { apps: { outputs: { ports: [80] } }, cluster: { outcome: "cancelled" } };
    const texts = both({ ...amended(report, changes), steps });
    for (const text of texts) {
      for (const part of [/ports: \\?\[80/, /cluster .*cancelled/, /it failed/, /\/logs\/failed.log/])
        assert.match(text, part);
      assert.doesNotMatch(text, /done\.log/);
    }
    assert.match(texts[1], /^````text\n```\nit failed\n````$/m);
  });

  it("of a fleet open with a table in natural order, and say when, by whom and with what they ran", () => {
    const fleet = {
      start: "2026-03-05T02:17:00.000Z",
      user: "ana",
      versions: { unwind: "1.0.0", pulumi: "3.218.0", node: "24.1.0" },
      environments: [{ ...report, environment: "pr-10" }],
      skipped: [{ environment: "pr-2", reason: "held | x" }],
      blockers: [],
    };
    const [text, markdown] = [fleetText(fleet, colors), fleetMarkdown(fleet)];
    assert.match(text, /^ENVIRONMENT.*\npr-2 +skipped +held \| x\npr-10 +failed +41s +Vpc main: it has dependencies\n/);
    assert.match(markdown.split("\n\n")[1], /\| pr-2 \| skipped \| +\| held \\\| x \|\n\| pr-10 \| failed \| 41s \|/);
    const origin = "Started 2026-03-05 02:17 UTC by ana, with unwind 1.0.0, Pulumi 3.218.0, Node 24.1.0.";
    assert.ok(text.includes(origin) && markdown.includes(origin));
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
