import { setImmediate } from "node:timers/promises";
import { Client, type Link } from "synchronisable";
import { VirtualClock } from "synchronisable/testing";
import { Section } from "../../src/protocol/sections.js";
import { lightLink } from "../../src/testing/light-link.js";
import { type Conditions, Network } from "../../src/testing/network.js";
import { Packet } from "../../src/transport/packet.js";
import { makeGame, shared, TICK_RATE } from "./game.js";

const STEP_MS = 1000 / TICK_RATE;

export interface Player {
  client: Client<typeof shared.messages>;
  network: Network;
}

export interface Worst {
  tickMs: number;
  gapMs: number;
}

/** Has a client skip each frame's content, so that hundreds fit beside the server, and take the first for its state. */
function skimming(link: Link): Link {
  const light = lightLink(
    link,
    () => true,
    () => {},
  );
  let frames = 0;
  const finish = (bytes: Uint8Array): Uint8Array =>
    bytes[0] === Packet.frame && frames++ === 0 ? Uint8Array.of(...bytes, Section.ready) : bytes;
  return {
    ...light,
    listen: (handlers) => light.listen({ ...handlers, message: (bytes) => handlers.message(finish(bytes)) }),
  };
}

/** A game on a virtual clock that stands still for as long as each tick really takes. */
export class Arena {
  readonly clock = new VirtualClock();
  readonly world = makeGame(this.clock);
  private readonly turns: (() => void)[] = [];
  private worst: Worst = { tickMs: 0, gapMs: 0 };
  /** Real time: when the present tick began, and what taking in packets has cost since the last. */
  private tickStartedAt = 0;
  private intakeMs = 0;
  /** What the present tick has sent. Simulating the network is no part of its time. */
  private sent: (() => void)[] | null = null;

  /** The frame gaps of an `honest` one are measured. */
  connect({
    honest = false,
    address = "",
    ...conditions
  }: Conditions & { honest?: boolean; address?: string } = {}): Player {
    const accept = (link: Link): void => this.world.accept(this.measured(link, honest, address));
    const network = new Network(this.clock, Math.random, accept, { delay: 20, ...conditions });
    const client = new Client({ ...shared, clock: this.clock, dial: () => skimming(network.dial()) });
    client.on("error", () => {});
    return { client, network };
  }

  /** Has a client do something before every `ticks`th tick. */
  every(ticks: number, act: () => unknown): void {
    let count = Math.floor(Math.random() * ticks);
    this.turns.push(() => ++count % ticks === 0 && act());
  }

  async play(seconds: number): Promise<Worst> {
    const { clock } = this;
    this.worst = { tickMs: 0, gapMs: 0 };
    for (const end = clock.now() + 1000 * seconds; clock.now() < end; ) {
      for (const turn of this.turns) turn();
      await setImmediate();
      this.tickStartedAt = performance.now() - this.intakeMs;
      this.intakeMs = 0;
      const sent: (() => void)[] = [];
      this.sent = sent;
      this.world.tick();
      const tickMs = performance.now() - this.tickStartedAt;
      this.worst.tickMs = Math.max(this.worst.tickMs, tickMs);
      this.sent = null;
      for (const send of sent) send();
      clock.advance(Math.max(tickMs, STEP_MS));
    }
    return this.worst;
  }

  private measured(link: Link, honest: boolean, address: string): Link {
    let sentAt = Infinity;
    const afterTick = (run: () => void): void => (this.sent ? void this.sent.push(run) : run());
    const send = (bytes: Uint8Array): void => {
      afterTick(() => link.send(bytes));
      if (!honest || (bytes[0] !== Packet.frame && bytes[0] !== Packet.firstPart)) return;
      const now = this.clock.now() + performance.now() - this.tickStartedAt;
      this.worst.gapMs = Math.max(this.worst.gapMs, now - sentAt);
      sentAt = now;
    };
    const listen: Link["listen"] = ({ message, close }) =>
      link.listen({
        close,
        message: (bytes) => {
          const startedAt = performance.now();
          message(bytes);
          this.intakeMs += performance.now() - startedAt;
        },
      });
    return { info: { address }, send, listen, close: () => afterTick(link.close) };
  }
}
