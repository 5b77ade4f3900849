import { type MouseEvent, type PointerEvent, useRef, useState } from "react";
import type { Container, Item } from "../../shared/container.js";

export interface Place {
  container: Container;
  index: number;
}

/** An item that is being dragged, or has been tapped and waits for a second tap. */
export interface Held extends Place {
  item: Item;
  pointer?: { x: number; y: number };
}

export interface Moving {
  held: Held | null;
  release(): void;
  /** What a slot's button needs. */
  bind(place: Place): object;
}

const places = new WeakMap<Element, Place>();

export function useMoving(onMove: (from: Held, to: Place) => void): Moving {
  const [held, setHeld] = useState<Held | null>(null);
  const press = useRef<{ x: number; y: number; from: Held | null; dragged: boolean }>(null);

  function pick(place: Place): Held | null {
    const stack = place.container.slots[place.index];
    return stack && { ...place, item: stack.item };
  }

  function drop(from: Held, to: Place | undefined): void {
    setHeld(null);
    if (to && (to.container !== from.container || to.index !== from.index)) onMove(from, to);
  }

  const bind = (place: Place): object => ({
    ref: (element: Element | null): void => void (element && places.set(element, place)),
    onPointerDown(event: PointerEvent): void {
      event.currentTarget.setPointerCapture(event.pointerId);
      press.current = { x: event.clientX, y: event.clientY, from: pick(place), dragged: false };
    },
    onPointerMove({ clientX: x, clientY: y, buttons }: PointerEvent): void {
      const start = press.current;
      if (!buttons || !start?.from) return;
      start.dragged ||= Math.hypot(x - start.x, y - start.y) > 8;
      if (start.dragged) setHeld({ ...start.from, pointer: { x, y } });
    },
    onPointerUp({ clientX, clientY }: PointerEvent): void {
      const start = press.current;
      if (!start?.from || !start.dragged) return;
      const slot = document.elementFromPoint(clientX, clientY)?.closest(".slot");
      drop(start.from, slot ? places.get(slot) : undefined);
      start.from = null;
    },
    onPointerCancel: (): void => setHeld(null),
    onClick(event: MouseEvent): void {
      // A drag ends in a click too. One from the keyboard has no `detail`.
      if (event.detail > 0 && press.current?.dragged) return;
      if (held) drop(held, place);
      else setHeld(pick(place));
    },
  });
  return { held, bind, release: () => setHeld(null) };
}
