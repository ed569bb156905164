// Usage: npm run screenshot
// Runs the demo in tmux, and draws docs/screen.svg from the live screen of its destroy.
import { writeFile } from "node:fs/promises";
import { stripVTControlCharacters } from "node:util";
import { execa } from "execa";
import { ROOT } from "../lab/checkout.js";
import { pause } from "../src/core/time/wait.js";

const [COLUMNS, ROWS] = [110, 200];
/** The picture shows the last lines of the screen. */
const SHOWN = 16;
const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [8.4, 20, 16];
const PLAIN = "#d8dee9";
/** By SGR code. 2 is dim, which the screen never combines with a colour. */
const COLORS: Readonly<Record<string, string>> = {
  2: "#8b949e",
  31: "#ff7b72",
  32: "#7ee787",
  33: "#e3b341",
  36: "#79c0ff",
};

const tmux = (...args: string[]): Promise<{ stdout: string; failed: boolean }> =>
  execa("tmux", ["-u", "-L", `unwind-screenshot-${process.pid}`, ...args], { reject: false, env: { CI: "" } });

const escaped = (text: string): string => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);

function svgOf(lines: readonly string[]): string {
  let [fill, weight] = [PLAIN, "normal"];
  const rows = lines.map((line, row) => {
    const spans = line.split("\u001b[").map((part, index) => {
      const [, codes = "", text = part] = index === 0 ? [] : (/^([\d;]*)m(.*)$/.exec(part) ?? []);
      for (const code of codes.split(";").filter(Boolean)) {
        if (["0", "22", "39"].includes(code)) [fill, weight] = [PLAIN, "normal"];
        else if (code === "1") weight = "bold";
        else fill = COLORS[code] ?? fill;
      }
      return text && `<tspan fill="${fill}" font-weight="${weight}">${escaped(text)}</tspan>`;
    });
    return `<text x="${MARGIN}" y="${MARGIN + (row + 0.75) * CELL_HEIGHT}" xml:space="preserve">${spans.join("")}</text>`;
  });
  const [width, height] = [COLUMNS * CELL_WIDTH + 2 * MARGIN, lines.length * CELL_HEIGHT + 2 * MARGIN];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="Menlo, Consolas, monospace" font-size="14">`,
    `<rect width="100%" height="100%" rx="8" fill="#161b22"/>`,
    ...rows,
    "</svg>\n",
  ].join("\n");
}

const size = ["-x", String(COLUMNS), "-y", String(ROWS)];
if ((await tmux("new-session", "-d", "-c", ROOT, ...size, "npm run demo; echo demo ended: $?; sleep 5")).failed)
  throw new Error("tmux didn't start. Install it, and run this again.");

let [chosen, text] = [[] as string[], ""];
while (!text.includes("demo ended")) {
  await pause(500);
  const { stdout, failed } = await tmux("capture-pane", "-e", "-p");
  if (failed) throw new Error("tmux ended before the demo did.");
  const lines = stdout.trimEnd().split("\n");
  text = stripVTControlCharacters(stdout);
  // The middle of a destroy: one component is gone, one waits for the cluster, and one hasn't begun.
  if (lines.at(-2)?.includes("waiting for Namespace")) chosen = lines.slice(-SHOWN);
}
await tmux("kill-server");
console.log(text.trimEnd());
if (!text.includes("demo ended: 0") || chosen.length === 0) throw new Error("The demo didn't get through its destroy.");
await writeFile(`${ROOT}/docs/screen.svg`, svgOf(chosen));
