import type { ReactNode } from "react";
import { useField } from "synchronisable/react";
import type { Building } from "../../shared/building.js";
import type { Container } from "../../shared/container.js";
import { Icon } from "../art/sprites.js";
import type { Attempt } from "../notices.js";
import { type Moving, useMoving } from "./moving.js";
import { Slots } from "./slots.js";

export function Inventory({
  pack,
  building,
  attempt,
}: {
  pack: Container;
  building?: Building;
  attempt: Attempt;
}): ReactNode {
  const moving = useMoving(({ container, index, item }, to) =>
    attempt(container.move(index, item, to.container, to.index)),
  );
  const { held } = moving;
  return (
    <section id="inventory" aria-label="Inventory" onKeyDown={(event) => event.key === "Escape" && moving.release()}>
      {building && <Visit building={building} moving={moving} attempt={attempt} />}
      <h2>Backpack</h2>
      <Slots container={pack} name="pack" moving={moving} />
      {held?.pointer && (
        <div id="dragged" style={{ left: held.pointer.x, top: held.pointer.y }}>
          <Icon name={held.item} />
        </div>
      )}
    </section>
  );
}

function Visit({ building, moving, attempt }: { building: Building; moving: Moving; attempt: Attempt }): ReactNode {
  const store = useField(building, "store");
  const locked = useField(building, "locked");
  const isOwner = useField(building, "isOwner");
  return (
    <div id="visit">
      <header>
        <h2>
          {isOwner ? "Your" : `${building.builder}’s`} {building.design}
        </h2>
        {isOwner && store && (
          <button type="button" onClick={() => attempt(building.lock(!locked))}>
            {locked ? "Unlock" : "Lock"}
          </button>
        )}
        {isOwner && (
          <button type="button" onClick={() => attempt(building.demolish())}>
            Demolish
          </button>
        )}
      </header>
      {store ? <Slots container={store} name="chest" moving={moving} /> : locked && <p>It is locked.</p>}
    </div>
  );
}
