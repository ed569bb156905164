import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { InstallContext, Part } from "./cache.js";
import { condaPart } from "./conda.js";
import { checkDigest } from "./releases.js";

const KEYCLOAK = { version: "26.7.3", sha256: "77657f30b7e90d70f727712ce1c967f430fd6a5e9f458d32d8c6df0635345f47" };
const KEYCLOAK_BUILD = ["build", "--db=dev-file"];
const MOTO = ["moto[server]==5.2.7", "cloudpickle==3.1.1"];

export const programs = condaPart("programs", "etcd, Kubernetes, Helm, Java and Python", [
  "etcd=3.4.16",
  "kubernetes-server=1.34.3",
  "kubernetes-client=1.34.3",
  "kubernetes-helm=4.2.0",
  "openjdk=25",
  "maven=3.9",
  "openssl=3",
  "python=3.12",
]);

export function javaHome(programsDir: string): string {
  return join(programsDir, "lib/jvm");
}

export const moto: Part = {
  name: "moto",
  title: "moto, the AWS API",
  pins: [MOTO, programs.pins],
  async install(context) {
    await context.run(join(await context.need(programs), "bin/python"), ["-m", "venv", context.dir]);
    await context.run(join(context.dir, "bin/python"), ["-m", "pip", "install", "--no-compile", ...MOTO]);
  },
};

export const keycloak: Part = {
  name: "keycloak",
  title: `Keycloak ${KEYCLOAK.version}`,
  pins: [KEYCLOAK, KEYCLOAK_BUILD],
  async install(context) {
    const programsDir = await context.need(programs);
    const JAVA_HOME = javaHome(programsDir);
    const artifact = `org.keycloak:keycloak-quarkus-dist:${KEYCLOAK.version}:tar.gz`;
    await context.run(
      join(programsDir, "bin/mvn"),
      ["--batch-mode", "dependency:copy", `-Dartifact=${artifact}`, "-DoutputDirectory=."],
      { env: { JAVA_HOME, MAVEN_OPTS: `${await trustOption(context, JAVA_HOME)} ${process.env.MAVEN_OPTS ?? ""}` } },
    );

    const archive = join(context.dir, `keycloak-quarkus-dist-${KEYCLOAK.version}.tar.gz`);
    await checkDigest(archive, KEYCLOAK.sha256);
    await context.run("tar", ["-xzf", archive, "--strip-components=1"]);
    await rm(archive);
    await context.run(join(context.dir, "bin/kc.sh"), KEYCLOAK_BUILD, {
      env: { JAVA_HOME, JAVA_OPTS_APPEND: "-XX:TieredStopAtLevel=1" },
    });
  },
};

/** Java ignores the variables that make other tools trust a company's proxy, so their certificates are handed to it. */
async function trustOption(context: InstallContext, java: string): Promise<string> {
  const bundles = [process.env.SSL_CERT_FILE, process.env.NODE_EXTRA_CA_CERTS].flatMap((file) =>
    file && existsSync(file) ? [file] : [],
  );
  if (bundles.length === 0) return "";
  await context.run(join(java, "bin/java"), [join(import.meta.dirname, "TrustStore.java"), "trust.jks", ...bundles]);
  return "-Djavax.net.ssl.trustStore=trust.jks -Djavax.net.ssl.trustStorePassword=changeit";
}
