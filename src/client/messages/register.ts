import { message as declareMessage } from "../../schema/decorators/message.js";
import { rpc as declareCall } from "../../schema/decorators/rpc.js";
import { registered, registering } from "../features.js";
import { OptimisticCalls } from "../prediction/optimistic-calls.js";
import { ClientMessages } from "./messages.js";

/** Declares a message by the type of its body and, for requests, of its reply. Either may be left out. */
export const message = /* @__PURE__ */ registering(declareMessage, () => {
  registered.messages = ClientMessages;
});

/** Makes calling a method on one side run it on the other. */
export const rpc = /* @__PURE__ */ registering(declareCall, () => {
  registered.messages = ClientMessages;
  registered.optimisticCalls = OptimisticCalls;
});
