import { BitReader } from "../../codec/bit-reader.js";
import { malformed } from "../../errors.js";
import { valueLimitsOf } from "../../protocol/write.js";
import { openFrame } from "../../transport/channel.js";
import type { Limits } from "../../transport/limits.js";
import { Hook } from "../../util/hook.js";
import type { Baselines } from "../state/baseline.js";
import type { Session } from "./session.js";
import type { Share } from "./share.js";

/** Reads one section of a client's frame, and returns what to do about it once the whole frame has proved sound. */
export type SectionReader = (reader: BitReader, session: Session, seenTick: number) => () => void;

export interface Action {
  run(): void;
  /** Whether it counts against the peer's rate, as a message does. */
  isMessage: boolean;
}

/** Turns a client's frame into actions. Each feature registers the sections that it takes. */
export class FrameReader {
  /** Before a frame's first section is acted on, and before each that is a message. */
  readonly opened = new Hook<[Session, seenTick: number]>();
  readonly beforeMessage = new Hook<[Session]>();
  /** The message that is being acted on: who has sent it, and its size. */
  handling: { session: Session; bytes: number } | null = null;
  private readonly sections = new Map<number, { read: SectionReader; isMessage: boolean }>();
  private readonly reader: BitReader;

  constructor(
    limits: Limits,
    private readonly baselines: Baselines,
  ) {
    this.reader = new BitReader(valueLimitsOf(limits));
  }

  /** Those of the frame that was read last. */
  get items(): number {
    return this.reader.items;
  }

  register(tag: number, read: SectionReader): void {
    this.sections.set(tag, { read, isMessage: false });
  }

  registerMessage(tag: number, read: SectionReader): void {
    this.sections.set(tag, { read, isMessage: true });
  }

  read(session: Session, frame: Uint8Array, share: Share): Action[] {
    const { reader } = this;
    const seenTick = openFrame(reader, frame);
    if (seenTick > (this.baselines.get(session)?.sentTick ?? 0)) malformed("a frame names a tick that was never sent");
    const actions: Action[] = [];
    if (this.opened.used) actions.push({ run: () => this.opened.emit(session, seenTick), isMessage: false });
    while (reader.remaining > 0) {
      const { read, isMessage } = this.sections.get(reader.bits(8)) ?? malformed("an unknown section");
      if (isMessage) session.charge();
      const { items, remaining } = reader;
      const act = read(reader, session, seenTick);
      const size = { items: reader.items - items, bytes: (remaining - reader.remaining) / 8 };
      const run = (): void => {
        share.chargeItems(size.items);
        if (isMessage) this.runMessage(session, act, size.bytes);
        else act();
      };
      actions.push({ run: isMessage || size.items > 0 ? run : act, isMessage });
      reader.align();
    }
    return actions;
  }

  private runMessage(session: Session, act: () => void, bytes: number): void {
    this.beforeMessage.emit(session);
    if (!session.open) return;
    session.meter.traffic.messagesReceived++;
    this.handling = { session, bytes };
    try {
      act();
    } finally {
      this.handling = null;
    }
  }
}
