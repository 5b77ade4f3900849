import { Synchronisable, sync, t, toClient } from "synchronisable";
import { POSITION_MAX, POSITION_STEP, type SceneOptions, type Unit } from "./scene.js";

export type UnitClass = new () => Synchronisable & Unit;

const position = t.fixed(POSITION_STEP, { min: 0, max: POSITION_MAX });
const uint8 = t.int({ min: 0, max: 255 });
const uint16 = t.int({ min: 0, max: 65_535 });

class TypedUnit extends Synchronisable {
  @sync(toClient, position) x = 0;
  @sync(toClient, position) y = 0;
  @sync(toClient, t.angle(8)) angle = 0;
  @sync(toClient, uint8) hp = 0;
  @sync(toClient, uint8) team = 0;
  @sync(toClient, uint16) score = 0;
  @sync(toClient, t.boolean()) alive = false;
  @sync(toClient, t.string()) name = "";
}

class UntypedUnit extends Synchronisable {
  @sync(toClient) x = 0;
  @sync(toClient) y = 0;
  @sync(toClient) angle = 0;
  @sync(toClient) hp = 0;
  @sync(toClient) team = 0;
  @sync(toClient) score = 0;
  @sync(toClient) alive = false;
  @sync(toClient) name = "";
}

/** A later version of the server's class. */
export function laterClass({ page }: SceneOptions): UnitClass {
  const finer = t.fixed(POSITION_STEP / 2, { min: 0, max: POSITION_MAX });
  class Later extends TypedUnit {
    @sync(toClient, uint8) armour = 0;
  }
  class Retyped extends Later {
    @sync(toClient, finer) override x = 0;
    @sync(toClient, finer) override y = 0;
  }
  return page === "retyped" ? Retyped : Later;
}

export function unitClasses({ doubles, subclasses }: SceneOptions): UnitClass[] {
  const Base: UnitClass = doubles ? UntypedUnit : TypedUnit;
  if (!subclasses) return [Base];
  return Array.from({ length: subclasses }, () => {
    class Subclass extends Base {
      @sync(toClient, uint8) override level = 0;
    }
    return Subclass;
  });
}
