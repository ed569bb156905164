/**
 * The backup of a state. It is encrypted whole, since a state also holds credentials that nobody marked secret, and
 * whoever can open the stack's own secrets can open it.
 */
import { createCipheriv, createDecipheriv, randomBytes, scrypt } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { parse } from "yaml";
import { z } from "zod";
import { messageOf, UnwindError } from "../core/errors.js";
import type { Once } from "../core/collections/memo.js";
import { isKnownSalt, passphraseIn, unlock } from "./passphrase.js";
import { seal, unseal } from "./stack-secrets.js";
import type { StackHandle } from "./stack.js";

const FORMAT = "unwind-backup";

const backupSchema = z.object({
  format: z.literal(FORMAT),
  version: z.literal(1),
  createdAt: z.string(),
  reason: z.string(),
  environment: z.string(),
  component: z.string(),
  backend: z.string(),
  stack: z.string(),
  /** scrypt over the stack's passphrase, or a random key sealed by any other secrets provider. */
  key: z.union([z.object({ scryptSalt: z.string() }), z.object({ sealed: z.string() })]),
  nonce: z.string(),
  tag: z.string(),
  /** The export, gzipped, under AES-256-GCM. */
  data: z.string(),
});

export type Backup = z.infer<typeof backupSchema>;
export type BackupLabel = Pick<Backup, "reason" | "environment" | "component">;

const derive = (passphrase: string, salt: string): Promise<Buffer> =>
  new Promise((resolve, reject) => {
    const cost = { N: 2 ** 16, r: 8, p: 1, maxmem: 2 ** 27 };
    scrypt(passphrase, salt, 32, cost, (error, key) => (error ? reject(error) : resolve(key)));
  });

export interface BackupKey {
  readonly key: Buffer;
  readonly recipe: Backup["key"];
}

/** Stretching a passphrase is slow on purpose, so a run's stacks that share one share the key. Each backup has its own nonce. */
export async function backupKey(
  { workspace, fullName, backend }: StackHandle,
  once: Once,
  signal: AbortSignal,
): Promise<BackupKey> {
  const passphrase = workspace.secretsProvider?.type === "passphrase" ? await passphraseIn(workspace.env) : undefined;
  const random = randomBytes(32);
  const text = random.toString("base64");
  return passphrase === undefined
    ? once(`backup key of ${backend.shown} ${fullName}`, async () => ({
        key: random,
        recipe: { sealed: await seal(workspace, text, signal) },
      }))
    : once(`backup key for ${passphrase}`, async () => ({
        key: await derive(passphrase, text),
        recipe: { scryptSalt: text },
      }));
}

const cannotWrite = (dir: string, error: unknown): UnwindError =>
  new UnwindError({
    code: "backup",
    object: dir,
    cause: `no backup can be written there: ${messageOf(error)}`,
    next: "Name a writable folder with --backup-dir.",
  });

/** Throws where the folder can't be written, or can't be made. It leaves nothing behind. */
export async function checkBackupDir(dir: string): Promise<void> {
  let nearest = dir;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  await mkdtemp(join(nearest, ".unwind-"))
    .then(rmdir)
    .catch((error) => Promise.reject(cannotWrite(dir, error)));
}

/** Resolves to the file's path once it is on disk. The file appears whole or not at all. */
export async function writeBackup(
  dir: string,
  stack: StackHandle,
  exported: string,
  { key, recipe }: BackupKey,
  label: BackupLabel,
): Promise<string> {
  const nonce = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from(stack.fullName));
  const data = Buffer.concat([cipher.update(await promisify(gzip)(exported)), cipher.final()]);
  const createdAt = new Date().toISOString();
  const backup: Backup = {
    format: FORMAT,
    version: 1,
    createdAt,
    ...label,
    backend: stack.backend.shown,
    stack: stack.fullName,
    key: recipe,
    nonce: nonce.toString("base64"),
    tag: cipher.getAuthTag().toString("base64"),
    data: data.toString("base64"),
  };
  const path = join(dir, `${stack.name.project}.${stack.name.stack}.${createdAt.replace(/[-:.]/g, "")}.json`);
  const partial = `${path}.partial`;
  try {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await writeFile(partial, JSON.stringify(backup, null, 2), { mode: 0o600, flag: "wx", flush: true });
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    throw cannotWrite(dir, error);
  }
  return path;
}

export async function readBackup(path: string): Promise<Backup> {
  const fail = (cause: string, next: string): never => {
    throw new UnwindError({ code: "usage", object: path, cause, next });
  };
  const hint = "Name a file that a report lists under `backups`.";
  const data = await readFile(path)
    .then((bytes) => JSON.parse(new TextDecoder().decode(bytes)) as Partial<Backup> | null)
    .catch((error: unknown) => fail(error instanceof SyntaxError ? "it is not JSON" : messageOf(error), hint));
  if (data?.format === FORMAT && Number(data.version) > 1) fail("a later release wrote it", "Upgrade pulumi-unwind.");
  return backupSchema.safeParse(data).data ?? fail("it is not a backup of unwind's", hint);
}

function decrypt(backup: Backup, key: Buffer): Buffer {
  const decipher = createDecipheriv("aes-256-gcm", key, Buffer.from(backup.nonce, "base64"));
  decipher.setAAD(Buffer.from(backup.stack)).setAuthTag(Buffer.from(backup.tag, "base64"));
  return Buffer.concat([decipher.update(backup.data, "base64"), decipher.final()]);
}

/** Whether anyone who has the file may be able to open it. */
export async function hasEmptyPassphrase(backup: Backup): Promise<boolean> {
  if ("sealed" in backup.key) {
    const { encryptionsalt: salt } = parse(backup.key.sealed) as { encryptionsalt?: unknown };
    return salt !== undefined && (!isKnownSalt(salt) || (await unlock("", salt)) !== undefined);
  }
  const key = await derive("", backup.key.scryptSalt);
  try {
    decrypt(backup, key);
    return true;
  } catch {
    return false;
  }
}

/** Resolves to the export that the backup holds. */
export async function openBackup(backup: Backup, stack: StackHandle, signal: AbortSignal): Promise<string> {
  const key =
    "sealed" in backup.key
      ? Buffer.from(await unseal(stack.workspace, backup.key.sealed, signal), "base64")
      : await derive((await passphraseIn(stack.workspace.env)) ?? "", backup.key.scryptSalt);
  try {
    return (await promisify(gunzip)(decrypt(backup, key))).toString();
  } catch {
    throw new UnwindError({
      code: "secrets",
      object: backup.stack,
      cause: "the backup doesn't open: the passphrase is another, or the file is damaged",
      next: "Set PULUMI_CONFIG_PASSPHRASE to the passphrase that the stack had then.",
    });
  }
}
