// Pulumi and unwind each stretch a stack's passphrase whenever they open it, which takes a third of a second or more.
// Preloaded into a Node.js process, this lets it reuse the keys that the lab's Pulumi has left in LAB_KEY_CACHE. A file is
// named for all the arguments, so a caller with other ones than Pulumi's still gets the key that those give.
const crypto = process.getBuiltinModule("node:crypto");
const { readFile } = process.getBuiltinModule("node:fs");
const { syncBuiltinESMExports } = process.getBuiltinModule("node:module");
const { join } = process.getBuiltinModule("node:path");

const derive = crypto.pbkdf2;
const hex = (bytes) => Buffer.from(bytes).toString("hex");

crypto.pbkdf2 = (password, salt, iterations, length, digest, callback) => {
  const miss = () => derive(password, salt, iterations, length, digest, callback);
  const folder = process.env.LAB_KEY_CACHE;
  if (!folder) return miss();
  const name = crypto.hash(digest, `${iterations}:${length}:${hex(salt)}:${hex(password)}`);
  readFile(join(folder, name), (_, key) => (key?.length === length ? callback(null, key) : miss()));
};
syncBuiltinESMExports();
