/** The self-managed backends in a cloud whose files we can read, to see their locks. */
export { openBucket } from "./aws/buckets.js";
