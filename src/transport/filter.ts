import { checkOption } from "../errors.js";
import { SERVER_PACKET_BYTES } from "./limits.js";
import type { Link } from "./link.js";

/** Wraps a link. `maxBytes` is the largest packet that it may pass on to the game's side. */
export type Filter = (link: Link, maxBytes: number) => Link;

/** What each filter may add to a packet without it counting against the limits. */
export const FILTER_BYTES = 256;

export function checkFilters(filters: readonly Filter[] = []): void {
  const valid = Array.isArray(filters) && filters.every((filter) => typeof filter === "function");
  checkOption(valid, "filters must be a list, such as [compression()]");
}

/** What is sent passes through the filters in their order, and what arrives in reverse. */
export function filtered(link: Link, filters: readonly Filter[] = [], maxBytes: number = SERVER_PACKET_BYTES): Link {
  return filters.reduceRight((inner, filter, index) => filter(inner, maxBytes + index * FILTER_BYTES), link);
}
