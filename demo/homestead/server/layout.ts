import type { Cover, Ground } from "../shared/land.js";
import { Valley } from "./valley.js";

const MAP = [
  "TTT.T..T....~~..T.TT",
  "TT.T.....T..~~...TTT",
  "T.T..T......~~.R..T.",
  ".T.....T....~~...R..",
  "T..........~~~..R.R.",
  "...T....T..R~~......",
  "......==============",
  "=======.....~~......",
  "......=.....~~~..T..",
  ".R....=.ww:~~~~~....",
  "R..R..=.:::~~~~~..T.",
  ".R....=.....~~~..T..",
  "...T..=..T...~~...TT",
  "TT..T.=.T....~~.TTTT",
].join("");

const GROUND: Record<string, Ground> = { "~": "water", "=": "path", ":": "soil", w: "soil" };
const COVER: Record<string, Cover> = { T: "tree", R: "rock", w: "wheat" };

export function newValley(): Valley {
  const valley = new Valley();
  valley.ground = [...MAP].map((letter) => GROUND[letter] ?? "grass");
  valley.cover = [...MAP].map((letter) => COVER[letter] ?? "none");
  return valley;
}
