import type { SyncError } from "synchronisable";
import { OPPONENT_LEFT } from "../shared.js";

/** The library's messages are for developers, so players get words chosen by the code. */
const EXCUSES: Partial<Record<SyncError["code"], string>> = {
  "room-gone": "That table has closed",
  "room-full": "That table is full",
  "room-locked": "That table is full",
  "too-many-rooms": "You have too many tables open",
  replaced: "You are playing in another tab",
};

/** Why a table cannot be had, or nothing if the trouble may pass. */
export function excuseFor({ code, message }: SyncError): string | undefined {
  return message === OPPONENT_LEFT ? message : EXCUSES[code];
}
