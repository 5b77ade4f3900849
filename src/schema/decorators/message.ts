import { checkCodec, type Type } from "../../codec/codec.js";
import { checkKeys } from "../../errors.js";
import type { GameTypes } from "../game-types.js";

/** The declaration of a named message, shared by both sides. */
export interface Message<Body = unknown, Reply = unknown> {
  readonly body?: Type<Body>;
  readonly reply?: Type<Reply>;
  readonly durable?: boolean;
}

export type Messages = Record<string, Message>;
export type GameMessages = GameTypes extends { messages: infer M extends Messages } ? M : Messages;
export type BodyOf<M> = M extends Message<infer Body> ? Body : never;
export type ReplyOf<M> = M extends Message<unknown, infer Reply> ? Reply : never;

/** The arguments after a message's name. A message with no body needs none. */
export type BodyAnd<M, Options> =
  undefined extends BodyOf<M> ? [body?: BodyOf<M>, options?: Options] : [body: BodyOf<M>, options?: Options];

/** What a handler may return: its reply if the message has one, and otherwise anything. */
export type Answer<M> = [ReplyOf<M>] extends [undefined] ? unknown : ReplyOf<M> | Promise<ReplyOf<M>>;

export interface RequestOptions {
  /** Default 10,000. */
  timeoutMs?: number;
}

/** Declares a message by the type of its body and, for requests, of its reply. Either may be left out. */
export function message<Body = undefined, Reply = undefined>(
  body?: Type<Body>,
  reply?: Type<Reply>,
  options: { durable?: boolean } = {},
): Message<Body, Reply> {
  for (const type of [body, reply]) if (type !== undefined) checkCodec("message()", type);
  checkKeys("message()", options, ["durable"]);
  return { body, reply, ...options };
}
