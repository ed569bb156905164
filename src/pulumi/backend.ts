/** Where stacks are kept: the user's own backend, exactly as Pulumi would find it. */
import type { Variables } from "../config/environment.js";
import { UnwindError } from "../core/errors.js";
import { withoutPasswords } from "../core/state/secrets.js";
import { DIY_ORGANIZATION, type StackName } from "../core/state/stack-names.js";
import type { Call, Cli } from "./cli.js";
import { CloudApi } from "./cloud/api.js";
import { FolderBackend } from "./folder-backend.js";
import { NO_SIGNUP } from "./login.js";

export type { StackExport } from "./folder-backend.js";

export interface ListedStack {
  readonly name: StackName;
  /** False where it is known to hold nothing. */
  readonly live: boolean;
  /** Where the listing gives it. */
  readonly resourceCount?: number;
}

/** The login to Pulumi Cloud. */
interface CloudAccount {
  readonly user: string;
  /** With the user's own. */
  readonly organizations: readonly string[];
}

const isSelfManaged = (url: string): boolean => /^(?!https?:)\w+:/.test(url);

const spelledAs = (known: readonly string[], name: string): string =>
  known.find((it) => it.toLowerCase() === name.toLowerCase()) ?? name;

export class Backend {
  /** The URL without its password. */
  readonly shown: string;
  readonly isCloud: boolean;
  readonly folder: FolderBackend | undefined;
  /** Only Pulumi Cloud has these. */
  readonly user: string | undefined;
  readonly api: CloudApi | undefined;
  readonly organizations: readonly string[];

  private constructor(
    readonly cli: Cli,
    readonly url: string,
    /** Where a stack name without an organisation belongs. */
    readonly organization: string,
    /** The variables with which `pulumi` uses this backend from any folder. */
    readonly env: Variables,
    cloud?: CloudAccount & Pick<Call, "cwd">,
  ) {
    this.shown = withoutPasswords(url).replace(/([?&]password=)[^&]*/, "$1[secret]");
    this.isCloud = !isSelfManaged(url);
    this.folder = FolderBackend.at(url);
    this.user = cloud?.user;
    this.organizations = cloud?.organizations ?? [DIY_ORGANIZATION];
    this.api = cloud && new CloudApi(cli, { cwd: cloud.cwd, object: this.shown, env });
  }

  /** `url` is what the variables or the project say; without one, the current login counts. */
  static async open(cli: Cli, url: string | undefined, call: Call): Promise<Backend> {
    const envFor = (PULUMI_BACKEND_URL: string | undefined): Variables => ({ ...call.env, PULUMI_BACKEND_URL });
    if (url && isSelfManaged(url)) return new Backend(cli, url, DIY_ORGANIZATION, envFor(url));
    const asked = { ...call, env: { ...envFor(url), ...NO_SIGNUP } };
    // For Pulumi Cloud this gives the console's address, if there is one, which is only fit to be shown.
    const who = await cli.json<Partial<CloudAccount> & { user: string; url?: string }>(["whoami"], asked);
    if (who.url && isSelfManaged(who.url)) return new Backend(cli, who.url, DIY_ORGANIZATION, envFor(who.url));
    const preferred = (await cli.run(["org", "get-default"], asked)).trim();
    const organizations = [who.user, ...(who.organizations ?? [])];
    const organization = spelledAs(organizations, /^\S+$/.test(preferred) ? preferred : who.user);
    const cloud = { user: who.user, organizations, cwd: call.cwd };
    return new Backend(cli, url || who.url || "Pulumi Cloud", organization, asked.env, cloud);
  }

  /** The name with its organisation in the letter case that Pulumi Cloud's own listings have. */
  spelled(name: StackName): StackName {
    return this.isCloud ? { ...name, organization: spelledAs(this.organizations, name.organization) } : name;
  }

  /** It is a folder that doesn't exist. A deploy creates it. */
  get isMissing(): boolean {
    return this.folder?.exists === false;
  }

  /** Every stack that the caller may see. `call.cwd` must hold no project, or Pulumi shortens that project's names. */
  async list(call: Call): Promise<ListedStack[]> {
    if (this.isMissing) return [];
    const found = await this.folder?.listStacks();
    if (found) return found.map((name) => ({ name, live: true }));
    type Row = { name: string; resourceCount?: number };
    const rows = await this.cli.json<Row[]>(["stack", "ls", "--all"], { ...call, env: this.env });
    return rows.map(({ name, resourceCount }) => {
      const [stack = "", project, organization = this.organization] = name.split("/").reverse();
      if (project) return { name: { organization, project, stack }, live: resourceCount !== 0, resourceCount };
      const [cause, next] = ["it doesn't keep projects apart, so it can't be searched", "Run `pulumi state upgrade`."];
      throw new UnwindError({ code: "wrong-project", object: this.shown, cause, next });
    });
  }
}
