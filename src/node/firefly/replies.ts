import { callbackFailed, type Report, SyncError } from "../../errors.js";
import type { Clock } from "../../util/clock.js";
import type { FireflyLimits } from "./limits.js";
import { type FireflyPackets, isPayload } from "./packets.js";

interface Turn {
  /** Null if there is nothing to send, and undefined while the command runs. */
  packet?: Buffer | null;
  cancel?: () => void;
}

export interface ReplySettings {
  packets: FireflyPackets;
  limits: FireflyLimits;
  clock: Clock;
  report: Report;
}

interface Outlet {
  /** Whether one more packet may be queued. If not, the connection has been closed. */
  admit(): boolean;
  write(packet: Buffer): void;
  /** No command is pending any more. */
  idle(): void;
}

/** Runs one connection's commands and sends their replies in the order asked: clients have nothing else to go by. */
export class FireflyReplies {
  /** The size of the replies that wait behind a running command. */
  heldBytes = 0;
  private readonly turns: Turn[] = [];
  private stopped = false;

  constructor(
    private readonly settings: ReplySettings,
    private readonly outlet: Outlet,
  ) {}

  get pending(): number {
    return this.turns.length;
  }

  run(command: number, handle: () => unknown): void {
    const { clock, limits, report } = this.settings;
    const turn: Turn = {};
    this.turns.push(turn);
    const succeed = (result: unknown): void => this.finish(turn, this.packetOf(command, result));
    const fail = (cause: unknown): void => {
      report(callbackFailed(`Command ${command}`, cause));
      this.finish(turn, null);
    };
    try {
      const result = handle();
      if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") {
        succeed(result);
        return;
      }
      Promise.resolve(result).then(succeed).catch(fail);
    } catch (cause) {
      fail(cause);
      return;
    }
    if (this.stopped || limits.commandMs === Infinity) return;
    turn.cancel = clock.after(limits.commandMs, () => {
      report(new SyncError("timeout", `Command ${command} took over limits.commandMs, and gets no reply`));
      this.finish(turn, null);
    });
  }

  stop(): void {
    this.stopped = true;
    for (const turn of this.turns.splice(0)) turn.cancel?.();
  }

  private packetOf(command: number, result: unknown): Buffer | null {
    if (isPayload(result)) return result.length > 0 ? this.settings.packets.write(command, result) : null;
    if (result !== undefined && result !== null) {
      const message = `Command ${command} must return a Uint8Array, a string or nothing, not this ${typeof result}`;
      this.settings.report(new SyncError("wrong-type", message));
    }
    return null;
  }

  private finish(turn: Turn, packet: Buffer | null): void {
    if (this.stopped || turn.packet !== undefined || (packet && !this.outlet.admit())) return;
    turn.cancel?.();
    turn.packet = packet;
    this.heldBytes += packet?.length ?? 0;
    while (this.turns[0]?.packet !== undefined) {
      const next = this.turns.shift()?.packet;
      if (!next) continue;
      this.heldBytes -= next.length;
      this.outlet.write(next);
    }
    if (this.turns.length === 0) this.outlet.idle();
  }
}
