/** Reads deletion protection from the state. Providers spell the property and its values in many ways. */
import { blockOf, propertyOf, valueAt } from "../../core/state/properties.js";
import type { Resource } from "../../core/state/state.js";
import { isReallyDeleted } from "./really-deleted.js";

/** Such as `deletionProtection`, `enableDeletionProtection`, `deleteProtectionState`, `terminationProtectionEnabled`. */
const PROPERTY = /^(enable)?(deletion|delete|termination)Protection(Enabled|State)?$/i;
const ON = /^(true|on|active|enabled|protected|delete_protection_enabled)$/i;

const isOn = (value: unknown): boolean => (typeof value === "string" ? ON.test(value) : value === true);

/** Whether Pulumi asks the provider to delete it. With `deletedWith`, it doesn't, so no protection can refuse. */
export const protectionMatters = (resource: Resource): boolean => isReallyDeleted(resource) && !resource.deletedWith;

/** The name of the property that protects this resource from deletion, if one is on. */
export function protectingProperty(resource: Resource): string | undefined {
  const names = Object.keys({ ...resource.inputs, ...resource.outputs }).filter((name) => PROPERTY.test(name));
  const found = names.find((name) => {
    const value = propertyOf(resource, name);
    return isOn(value) || isOn(valueAt(value, "mode"));
  });
  if (found) return found;
  // Google Cloud has these two as well. The second is Cloud SQL's.
  if (propertyOf(resource, "deletionPolicy") === "PREVENT") return "deletionPolicy";
  return isOn(blockOf(resource, "settings").deletionProtectionEnabled)
    ? "settings.deletionProtectionEnabled"
    : undefined;
}
