export { ClientProvider, useClient, useConnect, useStalled, useStatus } from "./client.js";
export { useField } from "./field.js";
export { useMessage } from "./message.js";
export { useAll, useChildren, useOne } from "./objects.js";
export type { Immutable } from "./snapshots.js";
