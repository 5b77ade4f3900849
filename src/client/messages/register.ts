import { message as declareMessage } from "../../schema/decorators/message.js";
import { rpc as declareCall } from "../../schema/decorators/rpc.js";
import { registered } from "../features.js";
import { ClientMessages } from "./messages.js";

function registering<Declare extends (...values: never[]) => unknown>(declare: Declare): Declare {
  return ((...values) => {
    registered.messages = ClientMessages;
    return declare(...values);
  }) as Declare;
}

/** Declares a message by the type of its body and, for requests, of its reply. Either may be left out. */
export const message = /* @__PURE__ */ registering(declareMessage);

/** Makes calling a method on one side run it on the other. */
export const rpc = /* @__PURE__ */ registering(declareCall);
