const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?)\s*(ms|[dhms])\s*/gi;
const LONGEST_TEXT = 40;

export const DURATION_HINT = "Give a number with its unit (s, m, h or d), such as 90s, 20m or 1h30m.";

/** Milliseconds, or undefined for what isn't a duration. A bare number isn't one. */
export function parseDuration(text: string): number | undefined {
  const trimmed = text.trim();
  if (trimmed === "" || trimmed.length > LONGEST_TEXT || trimmed.replace(PART, "") !== "") return undefined;
  const parts = [...trimmed.matchAll(PART)];
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * UNITS[unit.toLowerCase() as "s"], 0);
}

/** `0.4s`, `42s`, `3m05s`, `2h10m`, `3d4h`: two units at most. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 9950) return `${Number((Math.max(milliseconds, 0) / 1000).toFixed(1))}s`;
  const seconds = Math.round(milliseconds / 1000);
  const pair = (size: number, unit: string, lesser: number, lesserUnit: string): string => {
    const rest = Math.floor((seconds % size) / lesser);
    return `${Math.floor(seconds / size)}${unit}${rest ? `${String(rest).padStart(2, "0")}${lesserUnit}` : ""}`;
  };
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return pair(60, "m", 1, "s");
  return seconds < 86_400 ? pair(3600, "h", 60, "m") : pair(86_400, "d", 3600, "h");
}
