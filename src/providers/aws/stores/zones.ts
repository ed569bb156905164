import type { ListResourceRecordSetsRequest } from "@aws-sdk/client-route-53";
import { textOf } from "../../../core/state/properties.js";
import { ignoreErrors } from "../access/errors.js";
import type { StoreKind } from "./store-kind.js";

/** Route 53 answers in lower case, with a final dot, and with octal escapes such as `\052` for `*`. */
const normalizeName = (name = ""): string =>
  name
    .replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)))
    .replace(/\.$/, "")
    .toLowerCase();

const keyFor = (zone = "", name?: string, type?: string, set = ""): string =>
  [zone.replace("/hostedzone/", ""), normalizeName(name), type, set].join(" ");

export const zones: StoreKind = {
  types: /^aws:route53\/zone:/,
  setting: "forceDestroy",
  holds: "records",

  keyOf: (record) =>
    record.type === "aws:route53/record:Record"
      ? keyFor(
          textOf(record, "zoneId"),
          textOf(record, "fqdn"),
          textOf(record, "type"),
          textOf(record, "setIdentifier"),
        )
      : undefined,

  async *batches(store, session) {
    const route53 = await session.client("route53");
    const apex = normalizeName(textOf(store, "name"));
    // One change may carry 1,000 values and 32,000 characters, so pages are kept well below the largest.
    const zone = { HostedZoneId: store.id, MaxItems: 100 };
    let request: ListResourceRecordSetsRequest | undefined = zone;
    while (request) {
      const asked: ListResourceRecordSetsRequest = request;
      const page = await route53.listResourceRecordSets(asked).catch(ignoreErrors(/^NoSuchHostedZone$/));
      if (!page) return;
      // Route 53 creates and deletes the zone's own NS and SOA records.
      const records = (page.ResourceRecordSets ?? []).filter(
        ({ Name, Type }) => !(normalizeName(Name) === apex && (Type === "NS" || Type === "SOA")),
      );
      yield {
        items: records.map(({ Name, Type, SetIdentifier }) => ({
          label: `${Type} ${normalizeName(Name)}`,
          key: keyFor(store.id, Name, Type, SetIdentifier),
        })),
        async remove() {
          const Changes = records.map((ResourceRecordSet) => ({ Action: "DELETE" as const, ResourceRecordSet }));
          await route53.changeResourceRecordSets({ HostedZoneId: store.id, ChangeBatch: { Changes } });
        },
      };
      request = page.IsTruncated
        ? {
            ...zone,
            StartRecordName: page.NextRecordName,
            StartRecordType: page.NextRecordType,
            StartRecordIdentifier: page.NextRecordIdentifier,
          }
        : undefined;
    }
  },
};
