import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import ts from "typescript";
import { parse } from "yaml";
import { ROOT } from "../../lab/checkout.js";
import { jobOf } from "../../src/controller/job-spec.js";
import { mayHold } from "../../src/core/endpoints/ends-record.js";
import { loadConfig } from "../../src/index.js";
import { lostDeclarations } from "../support/api-changes.js";
import { released, RELEASED } from "../support/released.js";

function assertValid(schema, value) {
  const ajv = new Ajv({ strict: false });
  const text = readFileSync(join(ROOT, `schema/${schema}.schema.json`), "utf8");
  assert.ok(ajv.validate(JSON.parse(text), value), ajv.errorsText());
}

describe("the files of version 0.1.0", () => {
  it("include a config that loads as it did then, and fits today's schema", async () => {
    const file = join(RELEASED, "unwind.yaml");
    assert.deepEqual(await loadConfig(file), { ...released("config.json"), baseDir: RELEASED });
    assertValid("config", parse(readFileSync(file, "utf8")));
  });

  it("include reports that fit today's schemas", () => {
    assertValid("report", released("report.json"));
    assertValid("report", released("failed-report.json"));
    assertValid("fleet-report", released("fleet-report.json"));
  });

  it("include an ends/v1 record on a root resource, which still names the service that went with it", () => {
    const host = { state: released("root-record.json") };
    assert.deepEqual(
      [mayHold(host, "https://sso.example.com"), mayHold(host, "https://other.example.com")],
      [true, false],
    );
  });

  it("include a Job that today's controller finds by name, and so doesn't run again", () => {
    const { policy, trigger, job } = released("policy-running.json");
    const { metadata } = jobOf({ policy, controller: {} }, trigger.metadata.uid, policy.spec.steps[1]);
    assert.deepEqual(metadata, { name: job.metadata.name, labels: job.metadata.labels });
  });
});

describe("the API of version 0.1.0", () => {
  const ENTRY_POINTS = [
    { name: "pulumi-unwind", snapshot: "api/index.d.ts", today: "dist/index.d.ts" },
    { name: "pulumi-unwind/resource", snapshot: "api/resource.d.ts", today: "dist/resource/index.d.ts" },
    { name: "pulumi-unwind/workspaces", snapshot: "api/workspaces.d.ts", today: "dist/workspaces/index.d.ts" },
  ].map(({ name, snapshot, today }) => ({ name, snapshot: join(RELEASED, snapshot), today: join(ROOT, today) }));
  const SOURCES = ["program.ts", "examples/custom-provider.ts", "examples/inline-programs.ts"].map((path) =>
    join(RELEASED, path),
  );

  /** Without `paths`, the package's name resolves through its own `exports`, to today's build. */
  function compile(paths) {
    const options = {
      strict: true,
      target: ts.ScriptTarget.ES2023,
      lib: ["lib.es2023.d.ts"],
      module: ts.ModuleKind.NodeNext,
      types: ["node"],
      paths,
    };
    const host = ts.createCompilerHost(options);
    // That snapshot uses `pulumi` without importing it.
    const missingImport = (file) =>
      file.endsWith("api/resource.d.ts") ? 'import * as pulumi from "@pulumi/pulumi";' : "";
    host.readFile = (file) => ts.sys.readFile(file)?.concat(missingImport(file));
    const program = ts.createProgram([...SOURCES, ...ENTRY_POINTS.map(({ snapshot }) => snapshot)], options, host);
    const errors = SOURCES.flatMap((file) => program.getSemanticDiagnostics(program.getSourceFile(file)));
    return { program, errors: ts.formatDiagnostics(errors, host) };
  }

  let today;
  before(() => (today = compile()));

  it("compiles a program and the examples with its own snapshots", () => {
    const paths = Object.fromEntries(ENTRY_POINTS.map(({ name, snapshot }) => [name, [snapshot]]));
    assert.equal(compile(paths).errors, "");
  });

  it("still compiles them with today's package", () => assert.equal(today.errors, ""));

  it("has lost no export, option or field", () => {
    const lost = ENTRY_POINTS.flatMap((entry) => lostDeclarations(today.program, entry.snapshot, entry.today));
    assert.deepEqual(lost, []);
  });
});
