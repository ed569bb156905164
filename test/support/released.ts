// What version 0.1.0 wrote. See test/fixtures/v1/README.md.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../lab/checkout.js";

export const RELEASED = join(ROOT, "test/fixtures/v1");

export const released = (path) => JSON.parse(readFileSync(join(RELEASED, path), "utf8"));
