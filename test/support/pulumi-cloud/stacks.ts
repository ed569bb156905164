// Stacks: listing, creating and deleting them, and their tags, state, history and dependents.
import { refusal, STACK } from "./server.js";
import { seconds } from "./store.js";

/** Small, so that every listing has several pages. */
const PAGE_SIZE = 3;

function partsOf({ name }) {
  const [orgName, projectName, stackName] = name.split("/");
  return { orgName, projectName, stackName };
}

export function stackRoutes(cloud) {
  const visible = (caller) => [...cloud.stacks.values()].filter(({ name }) => caller.sees(name));

  function list({ caller, query: { organization, project, tagName, tagValue, continuationToken = 0 } }) {
    const all = visible(caller)
      .filter((it) => !organization || partsOf(it).orgName.toLowerCase() === organization.toLowerCase())
      .filter((it) => !project || partsOf(it).projectName === project)
      .filter(({ tags }) => !tagName || (tagName in tags && (!tagValue || tags[tagName] === tagValue)));
    const end = Number(continuationToken) + PAGE_SIZE;
    const stacks = all.slice(end - PAGE_SIZE, end).map((stack) => ({
      id: stack.id,
      ...partsOf(stack),
      // The CLI reads a time of zero as an update in progress.
      lastUpdate: cloud.running(stack) ? 0 : stack.history[0]?.startTime,
      resourceCount: stack.history.length > 0 ? cloud.resources(stack.name).length : undefined,
    }));
    return [200, { stacks, continuationToken: end < all.length ? String(end) : undefined }];
  }

  function create({ caller, orgName, projectName, body: { stackName, tags = {}, config, state } }) {
    const owner = [caller.user, ...caller.organizations].find((it) => it.toLowerCase() === orgName.toLowerCase());
    if (!owner) return refusal(404, `Organization '${orgName}' not found`);
    const name = `${owner}/${projectName}/${stackName}`;
    if (cloud.stack(name)) return refusal(409, `Stack '${name}' already exists`);
    cloud.create(name, { tags, config, ...(state?.deployment && { deployment: state.deployment }) });
    return [200, {}];
  }

  function describe({ stack }) {
    const { id, tags, config, history } = stack;
    const running = cloud.running(stack);
    const currentOperation = running && { kind: running.kind, author: running.author, started: running.startTime };
    const activeUpdate = history[0]?.id ?? "";
    return [200, { id, ...partsOf(stack), tags, config, activeUpdate, currentOperation, version: history.length }];
  }

  function remove({ stack, query }) {
    if (query.force !== "true" && cloud.resources(stack.name).length > 0) {
      return refusal(400, "Stack still contains resources.");
    }
    cloud.remove(stack.name);
    return [204];
  }

  function setTags({ stack, body }) {
    stack.tags = body;
    return [204];
  }

  function importState({ stack, body }) {
    if (cloud.running(stack)) return refusal(409, "Another update is currently in progress.");
    stack.deployment = body.deployment;
    const update = cloud.record(stack, { kind: "import", endTime: seconds() });
    return [200, { updateId: update.id }];
  }

  function history({ stack, query: { page = 1, pageSize = stack.history.length } }) {
    return [200, { updates: stack.history.slice((page - 1) * pageSize, page * pageSize) }];
  }

  /** It names stacks that the caller may not see too. Whether the live service does is not known. */
  function dependents({ stack }) {
    const references = (other) => {
      const { orgName, projectName } = partsOf(other);
      return cloud
        .resources(other.name)
        .filter(({ type }) => type === "pulumi:pulumi:StackReference")
        .some(({ inputs: { name } }) => {
          const parts = name.split("/");
          const short = parts.pop();
          return cloud.stack(`${parts[0] ?? orgName}/${parts[1] ?? projectName}/${short}`) === stack;
        });
    };
    const referencedStacks = [...cloud.stacks.values()]
      .filter(references)
      .map(partsOf)
      .map((it) => ({ organization: it.orgName, routingProject: it.projectName, name: it.stackName, version: 1 }));
    return [200, { referencedStacks }];
  }

  const hasProject = ({ caller, projectName }) => visible(caller).some((it) => partsOf(it).projectName === projectName);
  const latest = ({ stack }) => (stack.history[0] ? [200, { info: stack.history[0] }] : refusal(404, "No updates"));
  return [
    ["GET", "/api/user/stacks", list],
    ["HEAD", "/api/stacks/{orgName}/{projectName}", (request) => [hasProject(request) ? 200 : 404]],
    ["POST", "/api/stacks/{orgName}/{projectName}", create],
    ["GET", STACK, describe],
    ["DELETE", STACK, remove],
    ["PATCH", `${STACK}/tags`, setTags],
    ["GET", `${STACK}/export`, ({ stack }) => [200, { version: 3, deployment: stack.deployment }]],
    ["POST", `${STACK}/import`, importState],
    ["GET", `${STACK}/updates`, history],
    ["GET", `${STACK}/updates/latest`, latest],
    ["GET", `${STACK}/downstreamreferences`, dependents],
  ];
}
