import { checkOption } from "../../errors.js";
import { optionsOfCompression } from "../compression.js";
import type { Filter } from "../filter.js";
import type { Link } from "../link.js";
import type { Lane } from "./lane.js";

export interface DatagramOptions {
  /** Those that the link has been given. */
  filters?: readonly Filter[];
  /** Wraps each lane, such as to add lag. */
  lane?(lane: Lane): Lane;
}

/** Has a link's frames race over a second, unreliable lane to the server at `url`. */
export type Datagrams = (link: Link, url: string | URL, options?: DatagramOptions) => Link;

/** A datagram is a single packet, which `compression` would hardly touch. Any other filter would be bypassed. */
export function checkLaneFilters(filters: readonly Filter[] = []): void {
  checkOption(
    filters.every((filter) => optionsOfCompression.has(filter)),
    "datagrams would bypass filters, so they go with none but compression()",
  );
}
