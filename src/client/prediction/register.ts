import { predicted as declareMethod } from "../../schema/decorators/predicted.js";
import { predictedSet as declareSet } from "../../schema/predicted-set.js";
import { registering } from "../features.js";
import { predictors } from "../motion/predictor.js";
import { Controls } from "./controls.js";
import { SetPrediction } from "./set-prediction.js";

const sets: { Prediction?: typeof SetPrediction } = {};

/** Marks the one method that moves an object by its owner's input. It runs on the server, on the owner, and in replay. */
export const predicted = /* @__PURE__ */ registering(declareMethod, () => {
  predictors.make = (stage) => new Controls(stage, sets.Prediction);
});

/** Declares classes whose objects act on each other, for `new World({ predict })` and `motion.predict`. */
export const predictedSet = /* @__PURE__ */ registering(declareSet, () => {
  sets.Prediction = SetPrediction;
});
