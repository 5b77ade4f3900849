import type { Handlers } from "../../protocol/handlers.js";
import { ASK, type WireMessage } from "../../protocol/message.js";
import { soon, Timer } from "../../util/clock.js";
import type { SessionHost } from "../connection/session.js";

/**
 * `connect` resolves after the first state, so the messages that go with it come before any handler can have been added.
 * They wait here, with the messages behind them, until the game has had its turn.
 */
export class HeldMessages {
  private readonly waiting: { message: WireMessage; run(): void }[] = [];
  private over = false;
  private readonly timer: Timer;

  constructor(
    host: SessionHost,
    private readonly handlers: Handlers,
  ) {
    this.timer = new Timer(host.clock, () => host.inTurn(() => this.end()));
  }

  /** Runs a message now, unless it has to wait. */
  offer(message: WireMessage, run: () => void): void {
    if (this.waiting.length > 0 || this.awaitsHandler(message)) this.waiting.push({ message, run });
    else run();
  }

  /** The first state is in. A virtual clock would run a timer set now before the game hears of that. */
  startTurn(): void {
    soon(() => this.over || this.timer.start(0));
  }

  /** Another frame can come before the game's turn, in the same read. Only what has no handler waits past it. */
  release(): void {
    if (this.waiting.length === 0) return;
    for (const item of this.waiting.splice(0)) {
      if (this.awaitsHandler(item.message)) this.waiting.push(item);
      else item.run();
    }
  }

  end(): void {
    this.over = true;
    this.timer.stop();
    this.release();
  }

  private awaitsHandler({ kind, procedure }: WireMessage): boolean {
    return !this.over && kind === ASK && procedure.kind === "message" && !this.handlers.has(procedure);
  }
}
