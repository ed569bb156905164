// Deployments: starting, following and cancelling one.
import { refusal, STACK } from "./server.js";

const LINES_PER_PAGE = 2;

export function deploymentRoutes(cloud) {
  function start({ stack, body }) {
    const version = cloud.deployments.length + 1;
    const deployment = { id: `job-${version}`, version, status: "running", request: body, lines: [] };
    cloud.deployments.push(deployment);
    cloud.onDeployment(deployment);
    return [202, { id: deployment.id, version, consoleUrl: `${cloud.url}/${stack.name}/deployments/${version}` }];
  }

  function log({ lines: all, status }, { continuationToken = 0 }) {
    const from = Number(continuationToken);
    const lines = all.slice(from, from + LINES_PER_PAGE).map((line) => ({ line: `${line}\n` }));
    const more = status === "running" || from + lines.length < all.length;
    return { lines, nextToken: more ? String(from + lines.length) : "" };
  }

  const route = (method, ending, answer) => [
    method,
    `${STACK}/deployments/{deploymentId}${ending}`,
    ({ deploymentId, query }) => {
      const deployment = cloud.deployments.find(({ id }) => id === deploymentId);
      return deployment ? [200, answer(deployment, query)] : refusal(404, "Deployment not found");
    },
  ];
  return [
    ["POST", `${STACK}/deployments`, start],
    [
      "GET",
      `${STACK}/deployments/settings`,
      ({ stack }) => (stack.deploymentSettings ? [200, stack.deploymentSettings] : refusal(404, "No settings")),
    ],
    route("GET", "", ({ id, version, status }) => ({ id, version, status })),
    route("GET", "/logs", log),
    route("POST", "/cancel", (it) => void Object.assign(it, { status: "failed", cancelled: true })),
  ];
}
