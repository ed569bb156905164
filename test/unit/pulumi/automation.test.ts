import { assertAutomationBends } from "../../support/automation.js";
import { selectStack } from "../../../src/pulumi/automation.js";

describe("the Automation API", () => {
  it("still runs each operation as one call of our own command", () => assertAutomationBends(selectStack));
});
