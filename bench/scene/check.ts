import { POSITION_STEP, type Scene, TURN, type Unit } from "./scene.js";

const FIELDS = ["x", "y", "angle", "hp", "team", "score", "alive", "level"] as const;

/** Throws unless the replica holds exactly the scene's objects, each field as close as its type allows. */
export function checkReplica(scene: Pick<Scene, "units" | "options">, replica: Iterable<Unit>): void {
  const copies = [...replica];
  if (copies.length !== scene.units.length) {
    throw new Error(`The replica has ${copies.length} objects, and the source has ${scene.units.length}`);
  }
  const byName = new Map(copies.map((copy) => [copy.name, copy]));
  for (const unit of scene.units) {
    const copy = byName.get(unit.name);
    if (!copy) throw new Error(`The replica lacks ${unit.name}`);
    for (const field of FIELDS) {
      if (copy[field] === unit[field] || (!scene.options.doubles && roundsTo(unit, copy, field))) continue;
      if (scene.options.rounded && copy[field] === Math.fround(unit[field] as number)) continue;
      throw new Error(`${unit.name}.${field}: the replica has ${copy[field]}, and the source has ${unit[field]}`);
    }
  }
}

function roundsTo(unit: Unit, copy: Unit, field: keyof Unit): boolean {
  const slack = 1e-9;
  if (field === "x" || field === "y") return Math.abs(copy[field] - unit[field]) <= POSITION_STEP / 2 + slack;
  if (field !== "angle") return false;
  const turns = (copy.angle - unit.angle) / TURN;
  return Math.abs(turns - Math.round(turns)) <= 1 / 256 / 2 + slack;
}
