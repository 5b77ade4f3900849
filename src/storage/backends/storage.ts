import { checkOption } from "../../errors.js";
import type { RowBatch } from "./row-batch.js";

/** One save's own row. The texts are JSON. */
export interface Entry {
  key: string;
  epoch: number;
  /** By the storage's clock, which read `now` when this was read. 0 once the lease has been given back. */
  leaseUntil: number;
  now: number;
  /** The process that holds it, for others in its cluster. */
  address: string;
  /** `null` until its first commit. */
  head: string | null;
  progress: string | null;
  room: string | null;
  creator: string | null;
  expiresAt: number | null;
  hasCopy: boolean;
}

export type ObjectRow = [id: number, className: string, data: string];
export type PeerRow = [id: number, data: string];

export interface Contents {
  head: string | null;
  progress: string | null;
  objects: ObjectRow[];
  peers: PeerRow[];
}

export interface Claim {
  leaseMs: number;
  address: string;
  /** Whether to make the save if there is none. */
  create: boolean;
  /** A `leaseUntil` that has not moved for a whole lease. It is taken over whatever the storage's clock says. */
  stale?: number;
}

/** What it leaves out stays as it is. */
export interface Change {
  head?: string;
  progress?: string;
  room?: string;
  creator?: string;
  keepMs?: number;
  /** First: make the copy from what is stored, and remove every row. */
  copy?: boolean;
  clear?: boolean;
  /** Remove the save altogether. */
  remove?: boolean;
  objects?: RowBatch[];
  peers?: PeerRow[];
  goneObjects?: number[];
  gonePeers?: number[];
}

/** One transaction. */
export interface Commit extends Change {
  /** Rises with each, so that one which was given up for lost cannot land after a later one. */
  serial: number;
  /** 0 gives the lease back. */
  leaseMs: number;
}

/** The members of a change that go into the save's own row as they are. */
export const ENTRY_TEXTS = ["head", "progress", "room", "creator"] as const;

export interface Query {
  key?: string;
  creator?: string;
  expired?: boolean;
}

/** Where saves are kept. Make one with `sqliteStorage`, `postgresStorage` or `memoryStorage`. */
export interface SaveStorage {
  /** @internal Whether it takes real time to answer. */
  readonly isReal: boolean;
  /** @internal Takes the lease and raises the epoch, unless the lease is held. */
  take(key: string, claim: Claim): Promise<{ entry: Entry; taken: boolean } | undefined>;
  /** @internal */
  read(key: string, copy: boolean): Promise<Contents | undefined>;
  /** @internal Resolves with false, having changed nothing, if the save has another epoch. */
  write(key: string, epoch: number, commit: Commit): Promise<boolean>;
  /** @internal By key. */
  list(query: Query): Promise<Entry[]>;
  /** Disconnects. An idle storage keeps no process alive, and connects again when it is next used. */
  close(): Promise<void>;
}

export function checkStorage(storage: unknown): asserts storage is SaveStorage {
  checkOption(
    typeof (storage as SaveStorage | undefined)?.take === "function",
    "storage is sqliteStorage(file), postgresStorage(url) or memoryStorage()",
  );
}

export function checkKey(key: unknown): asserts key is string {
  checkOption(
    typeof key === "string" && /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(key),
    "The key of a save is 1 to 200 characters, none of them a control character",
  );
}
