/**
 * Parses `keep`. Its globs are those of a shell's `case`, so parentheses and plus signs are plain text. A match takes
 * at most pattern × name steps. A glob library would build a regular expression, with which a caller could stall us.
 */
import type { UnwindError } from "../core/errors.js";
import { usageError } from "../core/usage.js";

const MAX_LENGTH = 1000;
const STAR = Symbol("*");
type Token = typeof STAR | ((char: string) => boolean);

/** An escaped character, a bracket expression, or any other character. */
const TOKEN = /\\.|\[[!^]?\]?[^\]|]*\]|./gsu;
/** Refused unless escaped: a user may expect these to be special, and the glob would then protect nothing. */
const AMBIGUOUS = ["{", "}", '"', "'", ";", "&", "\\", "["];

const invalidKeep = (cause: string, next: string): UnwindError => usageError("keep", cause, next);

function bracket(text: string): Token {
  const [, negated, members = ""] = /^\[([!^]?)(.*)\]$/su.exec(text) ?? [];
  const ranges = [...members.matchAll(/(.)(?:-(.))?/gsu)].map(([, from = "", to = from]) => [from, to] as const);
  if (ranges.length === 0 || /[[\\]/.test(members) || ranges.some(([from, to]) => from > to)) {
    throw invalidKeep(`${text} is not a plain set of characters`, "List characters and ranges, as in [a-z0-9].");
  }
  return (char) => ranges.some(([from, to]) => from <= char && char <= to) !== Boolean(negated);
}

function tokenOf(text: string): Token {
  if (text === "*") return STAR;
  if (text === "?") return () => true;
  if (AMBIGUOUS.includes(text)) {
    throw invalidKeep(`it is unclear what ${text} means`, `Separate globs with |. Write \\${text} for the character.`);
  }
  if (text.startsWith("[")) return bracket(text);
  const literal = text.replace(/^\\/, "");
  return (char) => char === literal;
}

function matches(tokens: readonly Token[], chars: readonly string[]): boolean {
  let [at, star, resume] = [0, -1, 0];
  for (let index = 0; index < chars.length;) {
    const token = tokens[at];
    if (token === STAR) [star, resume, at] = [at, index, at + 1];
    else if (token?.(chars[index] ?? "")) [at, index] = [at + 1, index + 1];
    else if (star < 0) return false;
    else [at, index] = [star + 1, ++resume];
  }
  return tokens.slice(at).every((token) => token === STAR);
}

/** To be safe, a name is kept if it matches a glob with or without its outer spaces, or equals the glob's text. */
export function parseKeep(text: string): (name: string) => boolean {
  if (text.length > MAX_LENGTH)
    throw invalidKeep(`it is longer than ${MAX_LENGTH} characters`, "Use fewer, wider globs.");
  if (text.includes("/")) throw invalidKeep("it holds a /", "Name entries at the top of the volume, without a slash.");
  const written: string[][] = [[]];
  for (const [token] of text.matchAll(TOKEN)) {
    if (token === "|") written.push([]);
    else written.at(-1)?.push(token);
  }
  const isText = (token: string): boolean => token.trim() !== "";
  const trimmed = written.map((glob) => glob.slice(glob.findIndex(isText), glob.findLastIndex(isText) + 1));
  const globs = new Map([...written, ...trimmed].map((glob) => [glob.join(""), glob.map(tokenOf)]));
  const patterns = [...globs.values()];
  return (name) => {
    const chars = [...name];
    return globs.has(name) || patterns.some((tokens) => matches(tokens, chars));
  };
}
