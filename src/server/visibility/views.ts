import { callbackFailed, checkOption, SyncError } from "../../errors.js";
import type { Loop } from "../../schema/population.js";
import type { Registry } from "../../schema/registry.js";
import type { Class } from "../../schema/synchronisable.js";
import { fitted } from "../../util/arrays.js";
import type { Problems } from "../problems.js";
import type { Capturer } from "../state/capture.js";
import type { ChangeLog } from "../state/change-log.js";
import type { WorldObjects } from "../state/objects.js";
import type { ServerObject } from "../state/server-object.js";
import { ASLEEP, AWAKE, type Table } from "../state/table.js";
import { Finds } from "./finds.js";
import type { Found, InterestIndex, View } from "./interest.js";

/** While no more objects than this have been handed out in a tick, each `near` looks at all of them again. */
const FEW = 256;

/** Keeps a world's `InterestIndex` up to date, and keeps its exceptions in. An object's key is its index. */
export class Views {
  /** By ClassID less one. */
  private readonly placed: boolean[];
  private readonly contained: boolean[];
  /** By object index: 1 while the index has it. */
  private indexed = new Uint8Array();
  private readonly tables: Table[];
  private readonly log: ChangeLog;
  /** What the game has spawned or been handed in this tick, and so may have moved, and how many `near` has looked at. */
  private handed: ServerObject[] = [];
  private looked = 0;
  /** This tick's loops over `world.all`, whose items are handed out too. */
  private readonly loops: Loop[] = [];
  /** The tick in which `near` last updated everything. */
  private nearTick = -1;
  private readonly finds = new Finds();
  private readonly found: Found = this.finds.add;

  constructor(
    private readonly index: InterestIndex,
    private readonly registry: Registry,
    private readonly objects: WorldObjects,
    private readonly capturer: Capturer,
    private readonly problems: Problems,
  ) {
    this.log = capturer.log;
    this.placed = registry.schemas.map((schema) => index.places(schema.sample));
    this.contained = registry.schemas.map(({ sample }, i) => !this.placed[i] && !!index.isContained?.(sample));
    this.tables = capturer.tables.filter((_, i) => this.placed[i]);
    index.checkClasses?.(this.tables.map(({ schema }) => schema.sample));
    objects.handedOut.add((object) => this.relocate(object));
    capturer.revealing.add((object) => object.asleep && this.update(object));
  }

  beginTick(): void {
    this.objects.population.loops = this.loops;
  }

  places(object: ServerObject): boolean {
    return this.placed[object.classID - 1] && object.parent === null;
  }

  isContained(object: ServerObject): boolean {
    return this.contained[object.classID - 1];
  }

  /** For an object that has been spawned, or has another parent. */
  follow(object: ServerObject): void {
    this.indexed = fitted(this.indexed, object.index);
    if (!this.places(object)) this.remove(object);
    else if (this.indexed[object.index] === 0) {
      this.indexed[object.index] = 1;
      this.index.add(object.index, object.instance);
      this.relocate(object);
    }
  }

  /** Has the next `near` of this tick find an object, however far it has moved. */
  relocate(object: ServerObject): void {
    // A world that stands still has no send to empty the list.
    if (this.handed.push(object) > 4 * (this.log.objects.length + FEW))
      this.problems.deferringCallbacks(() => this.lookAgain());
  }

  /** Call it at the end of a tick. Objects that are awake are updated before they are next needed anyway. */
  endTick(): void {
    this.objects.population.loops = null;
    if (this.handed.length > 0) {
      for (let i = this.looked; i < this.handed.length; i++) if (this.handed[i].asleep) this.update(this.handed[i]);
      this.handed = [];
    }
    this.looked = this.loops.length = 0;
  }

  remove(object: ServerObject): void {
    if (this.indexed[object.index] === 0) return;
    this.indexed[object.index] = 0;
    this.index.remove(object.index);
  }

  update(object: ServerObject): void {
    if (object.alive) this.updateKey(object.index);
  }

  /** Updates every object, except for sleepers whose turn it is not. */
  updateAll(): void {
    const { turn, period } = this.capturer;
    for (const { states, indexes, instances, rows, counts } of this.tables) {
      const allAsleep = counts[ASLEEP] === rows;
      for (let row = allAsleep ? turn : 0; row < rows; row += allAsleep ? period : 1) {
        if (states[row] === AWAKE) this.updateKey(indexes[row]);
        else if (states[row] === ASLEEP ? row % period === turn : instances[row])
          this.update(this.log.object(indexes[row]));
      }
    }
  }

  check(view: View): void {
    this.index.check?.(view);
  }

  distance(object: ServerObject, view: View): number {
    try {
      return this.index.distance(object.index, view);
    } catch (problem) {
      this.report(this, problem);
      return Infinity;
    }
  }

  explain(object: ServerObject, view: View): string | undefined {
    return this.index.explain?.(object.index, view);
  }

  /** Gives `take` what a view finds, in one piece or several. */
  search(view: View, take: NonNullable<Found["many"]>): void {
    const { finds, found } = this;
    finds.count = 0;
    found.many = take;
    try {
      this.index.search(view, found);
    } catch (problem) {
      this.report(this, problem);
    }
    if (finds.count > 0) take(finds.keys, finds.distances, finds.count);
  }

  /** Inside a tick, whose number is given, only the first call goes through all objects. */
  near(Class: Class<object>, view: View, tick: number | null): ServerObject[] {
    const { index, log } = this;
    this.registry.checkRelated(Class);
    const covers = ({ schema }: Table): boolean =>
      schema.Class === Class || schema.Class.prototype instanceof Class || Class.prototype instanceof schema.Class;
    checkOption(this.tables.some(covers), `${Class.name} is global or contained, so it is near nothing: use world.all`);
    this.check(view);
    this.problems.deferringCallbacks(() => {
      if (tick !== this.nearTick) this.updateAll();
      this.lookAgain();
    });
    this.nearTick = tick ?? -1;
    const found: ServerObject[] = [];
    (index.near ?? index.search).call(index, view, (key, distance) => {
      const object = log.object(key);
      if (distance <= 1 && object.instance instanceof Class) found.push(object);
    });
    return found;
  }

  private lookAgain(): void {
    const { loops, handed } = this;
    let open = 0;
    for (const loop of loops)
      if (loop.takeVisited((object) => handed.push(object as ServerObject))) loops[open++] = loop;
    loops.length = open;
    const few = handed.length <= FEW;
    for (let i = few ? 0 : this.looked; i < handed.length; i++) this.update(handed[i]);
    if (!few) handed.length = FEW + 1;
    this.looked = handed.length;
  }

  private updateKey(key: number): void {
    if (this.indexed[key] === 0) return;
    try {
      this.index.update(key);
    } catch (problem) {
      this.report(this.log.object(key).schema, problem);
    }
  }

  private report(subject: object, problem: unknown): void {
    const error = problem instanceof SyncError ? problem : callbackFailed("The interest", problem);
    this.problems.once(subject, `interest ${error.code}`, () => error);
  }
}

export function needViews(views: Views | null): Views {
  checkOption(!!views, "Views need an interest: pass interest: grid({…}) to new World");
  return views;
}
