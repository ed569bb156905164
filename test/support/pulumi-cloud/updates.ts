// Updates. One is created and then started, which gives it the stack and a lease to write checkpoints with. A preview
// gets a lease too, but holds nothing and stays out of the history.
import { randomUUID } from "node:crypto";
import { refusal, STACK } from "./server.js";
import { seconds } from "./store.js";

const UPDATE = `${STACK}/update/{updateID}`;

export function updateRoutes(cloud) {
  const create =
    (kind) =>
    ({ stack, caller, body: { config, options, metadata } }) => {
      const id = randomUUID();
      const isPreview = kind === "preview" || options.dryRun;
      stack.updates.set(id, { id, kind, isPreview, config, ...metadata, author: caller.user, result: "not-started" });
      return [200, { updateID: id }];
    };

  function start({ stack, caller, updateID, body }) {
    let update = Object.assign(stack.updates.get(updateID), { result: "in-progress" });
    if (!update.isPreview) {
      if (cloud.running(stack)) return refusal(409, "Another update is currently in progress.");
      update = cloud.record(stack, update);
      stack.tags = body.tags ?? stack.tags;
    }
    const token = randomUUID();
    cloud.leases.set(token, { token, caller, update });
    return [200, { version: stack.history.length, token, tokenExpiration: seconds() + 300 }];
  }

  const leased = (act) => (request) => {
    const { lease, updateID } = request;
    if (lease?.update.id !== updateID || lease.update.result !== "in-progress") {
      return refusal(403, "The provided update token has expired.");
    }
    act(request);
    return [200, { token: lease.token }];
  };
  const end = (update, result) => Object.assign(update, { result, endTime: seconds() });

  function cancel({ stack, updateID }) {
    const update = stack.updates.get(updateID);
    if (update?.result !== "in-progress") return refusal(409, "The Update has already completed");
    end(update, "failed");
    return [200, {}];
  }

  const ignored = leased(() => {});
  return [
    ...["update", "preview", "refresh", "destroy"].map((kind) => ["POST", `${STACK}/${kind}`, create(kind)]),
    ["POST", UPDATE, start],
    ["GET", UPDATE, ({ stack, updateID }) => [200, { status: stack.updates.get(updateID).result, events: [] }]],
    ["PATCH", `${UPDATE}/checkpoint`, leased(({ stack, body }) => (stack.deployment = body.deployment))],
    ["POST", `${UPDATE}/renew_lease`, ignored],
    ["POST", `${UPDATE}/events/batch`, ignored],
    ["POST", `${UPDATE}/complete`, leased(({ lease, body }) => end(lease.update, body.status))],
    ["POST", `${UPDATE}/cancel`, cancel],
  ];
}
