import type { ReactNode } from "react";
import { useField } from "synchronisable/react";
import type { Container } from "../../shared/container.js";
import { Icon } from "../art/sprites.js";
import type { Moving } from "./moving.js";

/** A container's slots, and under them those of each bag in it. */
export function Slots({ container, name, moving }: { container: Container; name: string; moving: Moving }): ReactNode {
  const slots = useField(container, "slots");
  const { held, bind } = moving;
  return (
    <>
      <div className="slots" data-container={name}>
        {container.isBag && <span>Bag</span>}
        {[...slots.entries()].map(([index, stack]) => (
          <button
            type="button"
            className="slot"
            key={index}
            aria-label={stack ? `${stack.count} ${stack.item}` : "empty"}
            aria-pressed={held?.container === container && held.index === index}
            {...bind({ container, index })}
          >
            {stack && <Icon name={stack.item} />}
            {stack && stack.item !== "bag" && <b>{stack.count}</b>}
          </button>
        ))}
      </div>
      {slots.map(
        (stack) =>
          stack?.bag && <Slots key={stack.bag.objectID} container={stack.bag} name={`${name}-bag`} moving={moving} />,
      )}
    </>
  );
}
