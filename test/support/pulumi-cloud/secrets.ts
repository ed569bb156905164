// The service's secrets provider. Each stack has a key of its own, which goes when the stack is deleted.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { refusal, STACK } from "./server.js";

function encrypt({ key }, plaintext) {
  const nonce = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  const data = Buffer.concat([cipher.update(plaintext ?? "", "base64"), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), data]).toString("base64");
}

function decrypt({ key }, ciphertext) {
  const bytes = Buffer.from(ciphertext, "base64");
  const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, 12)).setAuthTag(bytes.subarray(12, 28));
  return Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString("base64");
}

const route = (name, answer) => [
  "POST",
  `${STACK}/${name}`,
  ({ stack, body }) => {
    try {
      return [200, answer(stack, body)];
    } catch {
      return refusal(400, "Message authentication failed");
    }
  },
];

export const secretRoutes = () => [
  route("encrypt", (stack, { plaintext }) => ({ ciphertext: encrypt(stack, plaintext) })),
  route("decrypt", (stack, { ciphertext }) => ({ plaintext: decrypt(stack, ciphertext) })),
  route("batch-encrypt", (stack, { plaintexts }) => ({ ciphertexts: plaintexts.map((it) => encrypt(stack, it)) })),
  route("batch-decrypt", (stack, { ciphertexts }) => ({
    plaintexts: Object.fromEntries(ciphertexts.map((it) => [it, decrypt(stack, it)])),
  })),
  route("decrypt/log-decryption", () => ({})),
  route("decrypt/log-batch-decryption", () => ({})),
];
