const SIGNATURE_KEY = "4dabf18193072939515e22adb298388d";
const SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270";
/** Shorter values would blank out ordinary words. */
const SHORTEST_SECRET = 6;

/** A secret as `pulumi stack import` takes it; Pulumi encrypts it before storing. */
export const asSecret = (value: unknown): unknown => ({
  [SIGNATURE_KEY]: SECRET_SIGNATURE,
  plaintext: JSON.stringify(value),
});

export const holdsSecrets = (exported: string): boolean => exported.includes(SECRET_SIGNATURE);

export interface RevealOptions {
  /** Hears each string that was secret. */
  readonly conceal: (secret: string) => void;
  /** For a state whose secrets are still sealed. */
  readonly decrypt?: (ciphertext: string) => string;
}

const SENSITIVE_KEY = /pass|secret|token|key|credential/i;

/**
 * Parses a state into plain values. Some secrets are whole objects that mostly repeat what the state has in the clear,
 * such as a Helm release's copy of its inputs. A field of such an object isn't concealed where the state shows the same
 * key and value in the clear, unless the key suggests a secret.
 */
export function parseRevealed(text: string, { conceal, decrypt }: RevealOptions): unknown {
  const inTheClear = new Set<string>();
  const secretFields: [string, string][] = [];
  const parse = (json: string, isSecret: boolean): unknown =>
    JSON.parse(json, (key, value: unknown) => {
      if (typeof value === "string" && isSecret) secretFields.push([key, value]);
      else if (typeof value === "string" && !SENSITIVE_KEY.test(key)) inTheClear.add(`${key}=${value}`);
      const secret = value as Record<string, string | undefined> | null;
      if (secret?.[SIGNATURE_KEY] !== SECRET_SIGNATURE) return value;
      const inner = secret.plaintext ?? decrypt?.(secret.ciphertext ?? "");
      return inner === undefined ? value : parse(inner, true);
    });
  const state = parse(text, false);
  for (const [key, value] of secretFields) if (!inTheClear.has(`${key}=${value}`)) conceal(value);
  return state;
}

/** Takes the password out of any URL in the text. */
export const withoutPasswords = (text: string): string => text.replace(/(:\/\/[^\s/:@]*):[^\s/]+@/g, "$1:[secret]@");

/** Remembers the secrets of one run, and blanks them in text that others wrote: Pulumi, providers and hooks. */
export class Redactor {
  readonly #secrets = new Set<string>();
  readonly #names = new Set<string>();
  #longestFirst: string[] | undefined;

  readonly conceal = (secret: string): void => {
    if (secret.length < SHORTEST_SECRET || this.#secrets.has(secret)) return;
    const forms = [secret, JSON.stringify(secret).slice(1, -1), Buffer.from(secret).toString("base64")];
    forms.forEach((form) => this.#secrets.add(form));
    // Output is redacted line by line, so each line of a secret is a secret too.
    if (secret.includes("\n")) secret.split("\n").forEach((line) => this.conceal(line.trim()));
    this.#longestFirst = undefined;
  };

  /** A resource's name is in every plan and report, so it is no secret even where a secret holds the same word. */
  allow(names: readonly string[]): void {
    names.forEach((name) => this.#names.add(name));
    this.#longestFirst = undefined;
  }

  readonly redact = (text: string): string => {
    this.#longestFirst ??= [...this.#secrets].filter((it) => !this.#names.has(it)).sort((a, b) => b.length - a.length);
    return withoutPasswords(this.#longestFirst.reduce((rest, secret) => rest.replaceAll(secret, "[secret]"), text));
  };
}
