import { BitWriter } from "../../codec/bit-writer.js";
import { checkOption, Refusal } from "../../errors.js";
import { writeClaimOutcome } from "../../protocol/claim.js";
import { type Failure, failureOf, objectGone } from "../../protocol/failure.js";
import { Section } from "../../protocol/sections.js";
import { readWrite } from "../../protocol/write.js";
import type { Registry } from "../../schema/registry.js";
import type { Class, Synchronisable } from "../../schema/synchronisable.js";
import type { MessageSender } from "../messages/sender.js";
import type { Peer } from "../peer.js";
import type { FrameReader } from "../peers/frame-reader.js";
import type { PeerValues } from "../peers/peer-values.js";
import type { Session } from "../peers/session.js";
import type { Problems } from "../problems.js";
import type { WorldObjects } from "../state/objects.js";
import { isYes } from "../visibility/audience.js";
import type { Overrides } from "./overrides.js";
import type { Writes } from "./writes.js";
import type { WrittenObjects } from "./written-objects.js";

export type ClaimRule<T = Synchronisable> = (peer: Peer, instance: T) => boolean;

/** Gives objects to the clients that ask for them, and takes the writes that follow a request before its answer. */
export class Claims {
  private readonly rules = new Map<unknown, ClaimRule | undefined>();
  /** Whose claim each ownership has come of. */
  private readonly claimants = new WeakMap<Overrides, Session>();

  constructor(
    private readonly registry: Registry,
    frames: FrameReader,
    private readonly objects: WorldObjects,
    private readonly written: WrittenObjects,
    writes: Writes,
    private readonly peerValues: PeerValues,
    private readonly messages: MessageSender,
    private readonly problems: Problems,
  ) {
    frames.registerMessage(Section.claim, (reader, session) => {
      const objectID = reader.uint();
      return () => this.answer(session, objectID);
    });
    frames.register(Section.claimWrite, (reader, session, seenTick) => {
      const write = readWrite(reader, registry);
      return () => {
        const object = objects.get(write.objectID);
        const overrides = object && written.overridesOf(object);
        if (overrides && this.claimants.get(overrides) === session) writes.applyWhole(session, write, seenTick);
      };
    });
  }

  allow(Class: Class, rule: ClaimRule | undefined): void {
    this.registry.checkRelated(Class);
    checkOption(
      rule === undefined || typeof rule === "function",
      "allowClaim takes a class, and a function that says yes or no",
    );
    this.rules.set(Class, rule);
  }

  private answer(session: Session, objectID: number): void {
    let failure: Failure | undefined;
    try {
      this.grant(session, objectID);
    } catch (problem) {
      failure = failureOf(problem, "a claim", this.problems.report);
    }
    const writer = new BitWriter(4);
    writeClaimOutcome(writer, failure);
    this.messages.answer(session, writer.finish());
  }

  private grant(session: Session, objectID: number): void {
    const { objects } = this;
    const { peer } = session;
    const schema = objects.get(objectID)?.schema;
    const object = this.peerValues.target(peer, objectID, { label: "a claim", schema, callers: "everyone" });
    const { name } = object.schema;
    if (object.ownedBy !== peer) {
      let Class: unknown = object.instance.constructor;
      while (Class && !this.rules.has(Class)) Class = Object.getPrototypeOf(Class);
      if (!Class) throw new Refusal(`Clients may not claim a ${name}: the server has not called allowClaim`);
      const rule = this.rules.get(Class);
      const isFree = object.ownedBy === null && object.identity === null;
      if (!(rule ? isYes(rule(peer, objects.handOut(object)), "allowClaim's rule") : isFree))
        throw new Refusal(`This ${name} cannot be claimed now`);
      if (!object.alive) throw objectGone("a claim");
      objects.setOwner(object, { owner: peer, identity: null });
      // What the server did before the claim overrides nothing.
      this.written.overridesOf(object)?.acceptPresent();
    }
    const overrides = this.written.overridesOf(object);
    if (overrides) this.claimants.set(overrides, session);
  }
}
