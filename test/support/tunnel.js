// Usage: tunnel.js PORT TARGET [TEXT MARKER]
// Forwards a loopback port, as `ssh -L` does. It crashes when a client sends TEXT, unless the file MARKER shows that
// it has done so before.
import { existsSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [port, target, text, marker] = process.argv.slice(2);

async function* watched(chunks) {
  for await (const chunk of chunks) {
    if (text && chunk.includes(text) && !existsSync(marker)) {
      writeFileSync(marker, "");
      process.exit(255);
    }
    yield chunk;
  }
}

createServer((client) => {
  const server = connect(Number(target), "127.0.0.1");
  pipeline(client, watched, server, () => {});
  pipeline(server, client, () => {});
}).listen(Number(port), "127.0.0.1");
