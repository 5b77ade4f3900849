import type { Link } from "../link.js";

/**
 * A second link beside the reliable one. It may lose, repeat, reorder and damage what it carries, and drops what it is
 * given before it has opened.
 */
export type Lane = Pick<Link, "send" | "close" | "listen">;

/** One packet on the wire holds this much, after the headers of IP, UDP, DTLS and SCTP. */
export const DATAGRAM_BYTES = 1156;

/** How a client opens a lane. The offer and its answer go over the reliable link. */
export type DialLane = () => Promise<{ lane: Lane; offer: string; answered(answer: string): unknown }>;

/** How a server takes one. It throws for an offer that it cannot use. */
export type AcceptLane = (offer: string) => { lane: Lane; answer: string };
