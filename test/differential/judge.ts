/**
 * Compares what plain Pulumi and unwind made of the same scenario. It is pure: `before` and `live` are answers from
 * observe.ts, `plain` comes from plain.ts and `unwind` from unwind.ts. It returns the faults, each `{ kind, detail }`.
 */
import { resourceOf, scarsOf } from "./scenario.js";

const wordsOf = (text) => text.split(/[^a-z0-9]+/i);

/** The resource that an observed object belongs to, if any does. */
function ownerOf(scenario, key) {
  const words = wordsOf(key.split(/[ /]/).at(-1));
  return words.map((id) => resourceOf(scenario, id)).find(Boolean);
}

/** For the options that children inherit. */
function hasOption(scenario, resource, option) {
  if (!resource) return false;
  return Boolean(resource[option]) || hasOption(scenario, resourceOf(scenario, resource.parent), option);
}

/** Whether the user has asked Pulumi not to delete it. */
const isSpared = (scenario, resource) =>
  ["retainOnDelete", "deletedWith"].some((option) => hasOption(scenario, resource, option));

const isRemade = (scenario, key) =>
  scarsOf(scenario, "remadeByHand").some(({ resource }) => resource === ownerOf(scenario, key)?.id);

/** Whether a state stood for this very object, and promised to delete it. */
function mustGo(scenario, key) {
  const owner = ownerOf(scenario, key);
  if (!owner) return key.endsWith("/unready");
  const isPatched = owner.kind === "patch" && !key.startsWith("Patch ");
  return owner.origin !== "get" && !isPatched && !isSpared(scenario, owner) && !isRemade(scenario, key);
}

const isFinal = ({ result }) => ["succeeded", "leaked"].includes(result);
const summary = ({ blockers }) => blockers.map(({ code, cause }) => `${code}: ${cause}`).join("; ");
const fault = (kind, details) => (details.length > 0 ? [{ kind, detail: details.join(", ") }] : []);

export function judge(scenario, { before, plain, unwind }) {
  const faults = judgeAttempts(scenario, before, plain, unwind.attempts);
  const last = unwind.attempts.at(-1);
  if (isFinal(last)) faults.push(...judgeResult(scenario, before, plain, unwind));
  else if (plain.finished) faults.push({ kind: "can't finish", detail: summary(last) });
  return faults;
}

/** Each run on the way: a refusal changes nothing, and unwind stops halfway only where plain Pulumi does. */
function judgeAttempts(scenario, before, plain, attempts) {
  const [late] = scarsOf(scenario, "protectedLate");
  const plainFailedHalfway = !plain.finished || plain.remedies.includes("refresh");
  const harmful = attempts.filter((attempt) => !isFinal(attempt) && !attempt.isIntact);
  const halfway = harmful.filter(({ result }) => result !== "refused");
  // A protection that appears during a run can only stop that run halfway.
  const excused = plainFailedHalfway ? halfway.length : late ? 1 : 0;

  const guarded = Object.keys(before).filter((key) => late && ownerOf(scenario, key)?.id === late.resource);
  const unforced = attempts.filter(({ forced }) => !forced.includes("protected"));
  const lost = guarded.filter((key) => unforced.some(({ live }) => live[key] !== before[key]));
  const last = attempts.at(-1);
  const passed = ["protected", "locks"].filter(
    (word) => isFinal(last) && plain.remedies.includes(word) && !last.forced.includes(word),
  );
  return [
    ...fault("refuses after a change", harmful.filter(({ result }) => result === "refused").map(summary)),
    ...fault("stops halfway", halfway.slice(excused).map(summary)),
    ...fault("passes a guard", [...lost, ...passed]),
    ...fault(
      "changes a project's files",
      attempts.filter(({ keptFiles }) => !keptFiles).map(({ result }) => result),
    ),
  ];
}

/** What is left once unwind says that every stack is gone. */
function judgeResult(scenario, before, plain, { attempts, live, recorded, hooks }) {
  const last = attempts.at(-1);
  const left = Object.keys(live);
  const gone = Object.keys(before).filter((key) => !(key in live));
  const forgotten = left.filter((key) => mustGo(scenario, key));
  const isGone = (id) =>
    [gone, left].map((keys) => keys.some((key) => ownerOf(scenario, key)?.id === id)).join() === "true,false";
  const lostThoughSpared = gone.filter((key) => isSpared(scenario, ownerOf(scenario, key)));
  const faults = [
    ...fault("exits 0 with a live resource", last.exitCode === 0 ? forgotten : []),
    ...fault(
      "leaves entries in a state",
      recorded.map((urn) => urn.split("::").at(-1)),
    ),
    ...fault(
      "calls a lost resource retained",
      last.retained.filter((text) => wordsOf(text).some(isGone)),
    ),
    ...fault(
      "reports a leak that isn't one",
      last.exitCode !== 0 && forgotten.length + lostThoughSpared.length === 0 ? last.leaks : [],
    ),
  ];
  if (!plain.finished) return faults;

  // The manual's drain removes, and names, webhooks that call a Service in scope and that no stack retains.
  const removals = attempts.flatMap(({ notes }) => notes).filter((note) => note.startsWith("Removed webhook"));
  const isDrained = (key) =>
    key.startsWith("ValidatingWebhookConfiguration ") &&
    !hasOption(scenario, ownerOf(scenario, key), "retainOnDelete") &&
    removals.some((note) => wordsOf(note).includes(key.split(" ").at(-1)));
  // Pulumi deletes by name. unwind refuses to delete someone else's object of that name, and says how to leave it.
  const isNamesake = (key) => isRemade(scenario, key) && attempts.some(({ result }) => result === "refused");
  // No delete, and so no hook, is due for something that was already gone.
  const byHand = scarsOf(scenario, "deletedByHand", "remadeByHand").map(({ resource }) => resource);
  const isDue = (id) => !byHand.includes(id) && !byHand.includes(resourceOf(scenario, id).in);
  return [
    ...faults,
    ...fault(
      "deletes what Pulumi leaves",
      gone.filter((key) => key in plain.live && !isDrained(key)),
    ),
    ...fault(
      "leaves what Pulumi deletes",
      left.filter((key) => !(key in plain.live) && !isNamesake(key)),
    ),
    ...fault(
      "skips a delete hook",
      plain.hooks.filter((id) => !hooks.includes(id) && isDue(id)),
    ),
  ];
}
