import type { BitReader } from "../../codec/bit-reader.js";
import { type Codec, located } from "../../codec/codec.js";
import type { Snapshot } from "../../codec/snapshot.js";
import { Rejection } from "../../protocol/failure.js";
import { ASK, FAILURE, REPLY, readMessage, type WireMessage } from "../../protocol/message.js";
import type { WriteLimits } from "../../protocol/write.js";
import type { Procedure } from "../../schema/procedures.js";
import { StateMap } from "../../util/state-map.js";
import type { Replica } from "../state/replica.js";
import { toWire, UNKNOWN } from "../versions/conversion.js";
import { reportUnknown, unknownText } from "../versions/fields.js";
import type { Translation } from "../versions/translation.js";

/** Messages and calls to and from a server of another version. */
export class TranslatedMessages {
  /** For each of the server's procedures, a message that nothing here handles. */
  private readonly unhandled = new StateMap<Procedure, Procedure>((wire) => ({ ...wire, kind: "message" }));

  constructor(
    private readonly translation: Translation,
    private readonly replica: Replica,
    private readonly limits: WriteLimits,
  ) {}

  /** Why the server cannot take one of this client's, if it cannot. */
  refusalOf(procedure: Procedure): Rejection | undefined {
    if (this.translation.procedures.has(procedure)) return undefined;
    const error = new Rejection("no-handler", `The server's version of the game has no ${procedure.label}`);
    this.replica.reportOnce(procedure, error.code, () => error);
    return error;
  }

  read(reader: BitReader): WireMessage {
    const message = readMessage(reader, this.translation.wire.procedures);
    const pair = this.translation.procedures.get(message.procedure);
    if (!pair) return { ...message, procedure: this.unhandled.of(message.procedure), values: [] };
    const { own, converter } = pair;
    if (message.kind === FAILURE) return { ...message, procedure: own };
    const conversions = message.kind === ASK ? pair.parameters : [pair.returns];
    const values = message.values.map((value, i) => conversions[i].toOwn(value, undefined, false));
    const text = unknownText(own, converter.unknown);
    reportUnknown(converter, own, this.replica);
    if (!values.includes(UNKNOWN)) return { ...message, procedure: own, values: values as Snapshot[] };
    return message.kind === ASK
      ? { ...message, procedure: own, values: [], refusal: new Rejection("unknown-value", text) }
      : { ...message, procedure: own, kind: FAILURE, values: ["unknown-value", text] };
  }

  toWire(message: WireMessage): WireMessage {
    const pair = this.translation.procedures.get(message.procedure);
    if (!pair) return message;
    const { wire, own } = pair;
    if (message.kind === FAILURE) return { ...message, procedure: wire };
    const [conversions, codecs] =
      message.kind === REPLY ? [[pair.returns], [wire.returns]] : [pair.parameters, wire.parameters];
    try {
      const values = message.values.map((value, i) =>
        this.limits.check(codecs[i] as Codec, toWire(conversions[i], value)),
      );
      return { ...message, procedure: wire, values };
    } catch (problem) {
      throw located(problem, `A value of ${own.label}`);
    }
  }
}
