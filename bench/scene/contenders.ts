import { inOwnProcess } from "../harness/parent.js";
import type { Contender } from "../harness/suite.js";

export const contenders: Record<string, Contender> = {
  ours: inOwnProcess(new URL("ours.ts", import.meta.url)),
  colyseus: inOwnProcess(new URL("colyseus.ts", import.meta.url)),
};
