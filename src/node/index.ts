export { type ConnectOptions, connect } from "./connect.js";
export * from "./firefly/firefly.js";
export type { ServeOptions } from "./options.js";
export { type Server, serve } from "./serve.js";
