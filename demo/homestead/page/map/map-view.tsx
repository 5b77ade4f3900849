import { type KeyboardEvent, type PointerEvent, type ReactNode, useEffect, useRef } from "react";
import { useAll } from "synchronisable/react";
import { Building } from "../../shared/building.js";
import { Farmer } from "../../shared/farmer.js";
import { HEIGHT, type Land, placeOf, WIDTH } from "../../shared/land.js";
import { BuildingFigure, FarmerFigure } from "./figures.js";
import { TILE, Tiles } from "./tiles.js";

interface Props {
  land: Land;
  me: Farmer;
  /** Whether a drag paints. Otherwise it moves the map. */
  paints: boolean;
  onAct(tile: number, dragged: boolean): void;
}

const STEPS: Record<string, number[]> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function tileAt(x: number, y: number): number {
  const clamp = (value: number, size: number): number => Math.max(0, Math.min(size - 1, Math.floor(value)));
  return clamp(y, HEIGHT) * WIDTH + clamp(x, WIDTH);
}

export function MapView({ land, me, paints, onAct }: Props): ReactNode {
  const farmers = useAll(Farmer, (each) => each.present);
  const buildings = useAll(Building);
  const frame = useRef<HTMLDivElement>(null);
  const press = useRef<{ x: number; y: number; tile: number; panned: boolean }>(null);
  useEffect(() => centre(frame.current, me.tile), [me]);

  function tileUnder(event: PointerEvent): number {
    const { left, top, width } = event.currentTarget.getBoundingClientRect();
    return tileAt(((event.clientX - left) / width) * WIDTH, ((event.clientY - top) / width) * WIDTH);
  }

  function down(event: PointerEvent): void {
    if (event.button !== 0 || !event.isPrimary) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    press.current = { x: event.clientX, y: event.clientY, tile: tileUnder(event), panned: false };
    if (paints) onAct(press.current.tile, false);
  }

  function move(event: PointerEvent): void {
    const last = press.current;
    if (!last || !event.isPrimary) return;
    const [dx, dy] = [last.x - event.clientX, last.y - event.clientY];
    if (paints) {
      // A quick stroke skips tiles between two events.
      const end = tileUnder(event);
      while (last.tile !== end) {
        const [from, to] = [placeOf(last.tile), placeOf(end)];
        last.tile = tileAt(from.x + Math.sign(to.x - from.x), from.y + Math.sign(to.y - from.y));
        onAct(last.tile, true);
      }
    } else if (last.panned || Math.hypot(dx, dy) > 8) {
      frame.current?.scrollBy(dx, dy);
      Object.assign(last, { x: event.clientX, y: event.clientY, panned: true });
    }
  }

  function up(event: PointerEvent): void {
    if (event.type === "pointerup" && press.current && !paints && !press.current.panned)
      onAct(press.current.tile, false);
    press.current = null;
  }

  function key(event: KeyboardEvent): void {
    const step = STEPS[event.key];
    if (step) {
      const { x, y } = placeOf(me.tile);
      me.tile = tileAt(x + step[0], y + step[1]);
      centre(frame.current, me.tile);
    } else if (event.key === "Enter" || event.key === " ") onAct(me.tile, false);
    else return;
    event.preventDefault();
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the map takes the arrow keys
    <div id="map" ref={frame} role="application" aria-label="The valley" tabIndex={0} onKeyDown={key}>
      <svg
        viewBox={`0 0 ${WIDTH * TILE} ${HEIGHT * TILE}`}
        aria-hidden="true"
        onPointerDown={down}
        onPointerMove={move}
        onPointerUp={up}
        onPointerCancel={up}
      >
        <Tiles land={land} />
        {buildings.map((each) => (
          <BuildingFigure key={each.objectID} building={each} />
        ))}
        {farmers.map((each) => (
          <FarmerFigure key={each.objectID} farmer={each} />
        ))}
      </svg>
    </div>
  );
}

function centre(frame: HTMLElement | null, tile: number): void {
  if (!frame) return;
  const { x, y } = placeOf(tile);
  const size = frame.scrollWidth / WIDTH;
  frame.scrollTo((x + 0.5) * size - frame.clientWidth / 2, (y + 0.5) * size - frame.clientHeight / 2);
}
