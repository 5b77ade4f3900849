import type { Goods } from "./container.js";

export const DESIGNS = ["chest", "cottage", "windmill"] as const;
export type Design = (typeof DESIGNS)[number];

export const PRICES: Record<Design, Partial<Record<Goods, number>>> = {
  chest: { wood: 4 },
  cottage: { wood: 8, stone: 4 },
  windmill: { wood: 6, stone: 6, wheat: 6 },
};
