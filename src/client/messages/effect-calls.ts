import { EffectCalls } from "../../schema/effects.js";
import { StateMap } from "../../util/state-map.js";
import type { Session } from "../connection/session.js";

const bySession = /* @__PURE__ */ new StateMap<Session, EffectCalls>(() => new EffectCalls());

/** The calls that a login's predicted effects have made, or been sent. */
export function effectCallsOf(session: Session): EffectCalls {
  return bySession.of(session);
}
