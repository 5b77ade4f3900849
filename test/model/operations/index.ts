import type { Dice } from "../dice.js";
import type { Game } from "../game.js";
import { connections } from "./connections.js";
import { cuts } from "./cuts.js";
import { habits } from "./habits.js";
import { motion } from "./motion.js";
import { objects } from "./objects.js";
import { posts } from "./posts.js";
import { values } from "./values.js";
import { views } from "./views.js";

/** How often it is drawn, and what it does. With nothing to act on, it does nothing. */
export type Operation = [weight: number, run: (game: Game, dice: Dice) => unknown];
export type Operations = Record<string, Operation>;

/** A feature joins the model test by adding its table here. */
export const operations: Operations = {
  ...connections,
  ...cuts,
  ...habits,
  ...motion,
  ...objects,
  ...posts,
  ...values,
  ...views,
};
