/** Reads classic Che's lists of workspaces. An incomplete list throws, since folders would be deleted by it. */
import { z } from "zod";
import { UnwindError } from "../../core/errors.js";
import { requestChe, type CheAccess } from "./che-api.js";

const named = z.object({ name: z.string().nullish() }).nullish();
const cheWorkspace = z.object({
  id: z.string().regex(/^[\w-]{1,200}$/),
  status: z.string(),
  /** The Che account that owns it. This is not a Kubernetes namespace. */
  namespace: z.string().nullish(),
  attributes: z.object({ infrastructureNamespace: z.string().nullish() }).nullish(),
  config: named,
  devfile: z.object({ metadata: named }).nullish(),
});
export type CheWorkspace = z.infer<typeof cheWorkspace>;

const PAGE_SIZE = 100;
const MAX_WORKSPACES = 10_000;
const MAX_READINGS = 4;

function incomplete(cause: string): UnwindError {
  const next = "Check that the address is Che's API, which usually ends in /api, and run it again.";
  return new UnwindError({ code: "workspaces-list", object: "Che's list of workspaces", cause, next });
}

export function parseWorkspaces(body: unknown): CheWorkspace[] {
  const { data } = z.array(cheWorkspace).safeParse(body);
  if (!data) throw incomplete("an answer doesn't hold workspaces");
  return data;
}

/** The least number of workspaces that a `Link` header implies: its next or last page holds at least one. */
export function minCountFromLink(header: string): number {
  const starts = [...header.matchAll(/<([^<>]*)>([^<]*)/g)]
    .filter(([, , parameters = ""]) => /;\s*rel\s*=\s*"?(?:\w+ )?(?:next|last)\b/i.test(parameters))
    .map(([, target = ""]) => Number(/[?&]skipCount=(\d+)/.exec(target)?.[1] ?? 0));
  const furthest = Math.max(0, ...starts);
  return furthest > 0 ? furthest + 1 : 0;
}

/** Reads until a page is empty, since the server may shorten pages. Undefined if pages overlap or end early. */
async function readPages(che: CheAccess): Promise<CheWorkspace[] | undefined> {
  const found = new Map<string, CheWorkspace>();
  for (let minCount = 0; found.size <= MAX_WORKSPACES;) {
    const { body, link } = await requestChe(che, "GET", `?skipCount=${found.size}&maxItems=${PAGE_SIZE}`);
    const page = parseWorkspaces(body);
    minCount = Math.max(minCount, minCountFromLink(link));
    if (page.length === 0) return found.size < minCount ? undefined : [...found.values()];
    for (const workspace of page) {
      if (found.has(workspace.id)) return undefined;
      found.set(workspace.id, workspace);
    }
  }
  throw incomplete(`it has more than ${MAX_WORKSPACES} workspaces`);
}

/**
 * The workspaces that the token's user may read. Che pages by offset, so a deletion between two pages hides another
 * workspace. The list is therefore read until two readings in a row agree.
 */
export async function listReadable(che: CheAccess): Promise<CheWorkspace[]> {
  let before: string | undefined;
  for (let reading = 0; reading < MAX_READINGS; reading++) {
    const found = await readPages(che);
    const ids = found && String(found.map(({ id }) => id).sort());
    if (found && ids === before) return found;
    before = ids;
  }
  throw incomplete("its pages overlap, end early or keep changing");
}

/** The workspaces of one account. Che returns them without paging. */
export async function listOwned(che: CheAccess, user: string): Promise<CheWorkspace[]> {
  const { body, link } = await requestChe(che, "GET", `/namespace/${encodeURIComponent(user)}`);
  const found = parseWorkspaces(body);
  if (found.length < minCountFromLink(link)) throw incomplete("it is one page of several");
  return found;
}
