import { propertyOf } from "../../core/state/properties.js";
import { isDeleted, type Resource } from "../../core/state/state.js";

/** A destroy deletes it. Besides `retainOnDelete`, some providers have a property that makes their delete do nothing. */
export const isReallyDeleted = (resource: Resource): boolean =>
  isDeleted(resource) &&
  propertyOf(resource, "deletionPolicy") !== "ABANDON" &&
  propertyOf(resource, "skipDestroy") !== true;
