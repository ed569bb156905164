import type { EnvironmentList, ListedEnvironment } from "../../actions/list.js";
import { describeHold } from "../../core/fleet/hold.js";
import { formatDuration } from "../../core/time/duration.js";
import { plain, type Colors } from "../output.js";
import { fleetFindings } from "./diagnostics.js";
import { tableLines } from "./table.js";

export function listText(list: EnvironmentList, colors: Colors, now: number): string {
  const row = (listed: ListedEnvironment): string[] => {
    const { environment, stacks, resources, deployedAt, expiresAt, expired, hold } = listed;
    const isEmpty = stacks.every(({ state }) => state === "empty");
    const left = expiresAt && formatDuration(Math.abs(Date.parse(expiresAt) - now));
    const notes = [
      listed.protected && "protected",
      hold && describeHold(hold),
      ...stacks.map(({ component, lock }) => lock && `${component} is locked by ${lock.holder}`),
    ];
    return [
      colors.bold(environment),
      String(stacks.length),
      isEmpty ? "empty" : String(resources),
      deployedAt ? formatDuration(now - Date.parse(deployedAt)) : "-",
      !left ? "-" : expired ? colors.yellow(`${left} ago`) : `in ${left}`,
      plain(notes.filter(Boolean).join("; ")),
    ];
  };
  const heading = ["ENVIRONMENT", "STACKS", "RESOURCES", "AGE", "EXPIRES", "NOTES"];
  const table =
    list.environments.length > 0
      ? tableLines(heading, list.environments.map(row), colors)
      : ["No environment was found."];
  return [...table, ...fleetFindings(list, colors)].join("\n");
}
