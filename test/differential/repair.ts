/**
 * Drops from a scenario whatever refers to nothing, has no effect, or would make plain Pulumi's own result a matter of
 * chance. The generator and the shrinker both rely on it, so neither needs to know which choices fit together.
 */
import { HAND_MADE, KINDS, resourceOf, resourcesOf, SCARS, scarsOf, stackOf } from "./scenario.js";

/** Deletes each key whose condition doesn't hold. */
function keepIf(target, conditions) {
  for (const [key, holds] of Object.entries(conditions)) if (!holds) delete target[key];
}

export function repair(draft) {
  const scenario = JSON.parse(JSON.stringify(draft));
  const earlier = [];
  for (const stack of scenario.stacks) {
    const siblings = [];
    for (const resource of stack.resources) {
      if (!repairResource(resource, stack, siblings, earlier)) continue;
      siblings.push(resource);
      earlier.push(resource);
    }
    stack.resources = siblings;
  }
  scenario.stacks = scenario.stacks.filter(({ resources }) => resources.length > 0);
  scenario.stacks.forEach(repairStack);
  repairSetUp(scenario);
  repairScars(scenario);
  return scenario;
}

/** Returns false where the resource can't exist. */
function repairResource(resource, stack, siblings, earlier) {
  const { kind, provider } = resource;
  const { server, group: isGroup } = KINDS[kind];
  const sibling = (id) => siblings.find((it) => it.id === id);
  const find = (id) => earlier.find((it) => it.id === id);

  // A dynamic provider is started from the project's folder.
  if (kind === "file" && stack.project) return false;
  if (kind === "webhook" && !find(resource.calls)) return false;
  if (kind === "groupRoles") {
    const [group, role] = [sibling(resource.group), sibling(resource.role)];
    if (!group || !role || group.in !== role.in || siblings.some((it) => it.group === group.id)) return false;
    resource.in = group.in;
  }

  keepIf(resource, { in: find(resource.in), origin: HAND_MADE.includes(kind) });
  const isManaged = resource.origin !== "get";
  const fits = { relative: !stack.project, limited: kind === "configMap", namespaced: kind === "configMap" };
  keepIf(resource, {
    provider: fits[provider] ?? true,
    // Without a recorded dependency, a container and its contents are deleted at once. Only plain objects stand that.
    byName: sibling(resource.in) && server === "kubernetes" && !["release", "patch"].includes(kind),
    dependsOn: sibling(resource.dependsOn),
    parent: sibling(resource.parent),
    deletedWith:
      isManaged && !isGroup && sibling(resource.deletedWith) && !KINDS[sibling(resource.deletedWith).kind].group,
    through: sibling(resource.through) && !sibling(resource.through).byName,
    protect: isManaged,
    retainOnDelete: isManaged,
    alias: !resource.origin && !isGroup,
    finalizer: !resource.origin,
    owner: !resource.origin && mayOwn(sibling(resource.owner), resource),
    // The lab's language host is too old for hooks, and only an inline program runs without it.
    hook: isManaged && !isGroup && stack.project === "inline",
  });
  return true;
}

/** An owner reference can't cross namespaces. */
const mayOwn = (owner, resource) => owner && (owner.kind === "clusterRole" || owner.in === resource.in);

function repairStack(stack, index) {
  const isFolder = !stack.project;
  keepIf(stack, {
    settingsIn: isFolder && !(stack.settingsIn === "config" && stack.projectConfig),
    settingsMissing: isFolder,
    projectConfig: isFolder,
    providerSettings: stack.resources.some(({ provider }) => provider === "default"),
    link: index > 0,
  });
}

/** Whether some Kubernetes provider finds its kubeconfig on this machine. */
export const usesAmbientKubeconfig = ({ stacks }) =>
  stacks.some(({ resources, providerSettings }) =>
    resources.some(
      ({ kind, provider }) =>
        KINDS[kind].server === "kubernetes" &&
        (provider === "ambient" || (provider === "default" && !providerSettings)),
    ),
  );

function repairSetUp(scenario) {
  const { backend, backendFrom, backendPath, secrets, ambientKubeconfig } = scenario;
  // Only a project's folder gives a relative path, or a backend in Pulumi.yaml, a meaning.
  const allFolders = scenario.stacks.every(({ project }) => !project);
  keepIf(scenario, {
    backendFrom: { project: allFolders, relativeProject: allFolders && !backend }[backendFrom] ?? true,
    backendPath: backend !== "cloud" && (backendPath !== "query" || backend !== "s3"),
    legacyLayout: backend !== "cloud",
    gzip: backend !== "cloud",
    secrets: secrets !== "relativePassphraseFile" || allFolders,
    ambientKubeconfig: usesAmbientKubeconfig(scenario) && (ambientKubeconfig !== "relative" || allFolders),
    trust: resourcesOf(scenario).some(({ kind }) => KINDS[kind].server === "kubernetes"),
  });
}

function repairScars(scenario) {
  const scars = [];
  for (const scar of scenario.scars ?? []) {
    const isRepeat = scars.some(({ kind, resource }) => kind === scar.kind || (resource && resource === scar.resource));
    if (!isRepeat && scarFits(scenario, scar, scars)) scars.push(scar);
  }
  scenario.scars = scars;
  keepIf(scenario, { scars: scars.length > 0 });

  // The garbage collector would race with the scar, or with its repair.
  const scarred = scars.map(({ resource }) => resource).filter(Boolean);
  for (const it of resourcesOf(scenario)) keepIf(it, { owner: ![it.owner, it.in].some((id) => scarred.includes(id)) });

  // A file that has lost its way in can never be deleted.
  const broken = scarsOf(scenario, "deletedByHand", "remadeByHand", "cutReplacement", "cutDeleteBeforeReplace");
  for (const file of resourcesOf(scenario).filter(({ through }) => through)) {
    const way = [file.through, resourceOf(scenario, file.through).in];
    keepIf(file, { through: !broken.some(({ resource }) => way.includes(resource)) });
  }
}

const stopsPulumi = ({ kind }) => ["locked", "brokenIntegrity"].includes(kind);

function scarFits(scenario, scar, others) {
  const stack = stackOf(scenario, scar);
  const resource = resourceOf(scenario, scar.resource);
  if (!stack || (SCARS[scar.kind] && !SCARS[scar.kind].includes(resource?.kind))) return false;
  // Two scars on a container and its contents would undo each other.
  const nested = (other) => other.resource === resource.in || resourceOf(scenario, other.resource).in === resource.id;
  if (resource && others.some((other) => other.resource && nested(other))) return false;

  if (others.some(({ kind }) => kind === "projectRenamed")) return false;

  switch (scar.kind) {
    case "unreadyUp":
      return stack.resources.some(({ kind }) => KINDS[kind].server === "kubernetes");
    case "cutReplacement":
    case "cutDeleteBeforeReplace":
      return !resource.origin && !resource.protect;
    case "protectedLate":
      return resource.origin !== "get" && !others.some(stopsPulumi);
    case "locked":
    case "brokenIntegrity":
      return !others.some(({ kind }) => kind === "protectedLate");
    case "projectRenamed":
      // Only its settings file still ties a renamed project to its stack.
      return !stack.project && !stack.settingsMissing && !scenario.legacyLayout && others.length === 0;
    default:
      return true;
  }
}
