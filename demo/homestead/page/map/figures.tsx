import type { ReactNode } from "react";
import { useField } from "synchronisable/react";
import type { Building } from "../../shared/building.js";
import type { Farmer } from "../../shared/farmer.js";
import { shift } from "./tiles.js";

/** A farmer's shirt and roofs share a colour. */
function colourOf(name: string): string {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0) * 47) % 360, 0);
  return `hsl(${hue} 58% 50%)`;
}

export function BuildingFigure({ building }: { building: Building }): ReactNode {
  const locked = useField(building, "locked");
  // The other fields never change, so they need no hook.
  const { design, tile, builder } = building;
  return (
    <g data-building={design} style={{ transform: shift(tile), color: colourOf(builder) }}>
      <use href={`#${design}`} />
      {locked && <use href="#padlock" />}
    </g>
  );
}

export function FarmerFigure({ farmer }: { farmer: Farmer }): ReactNode {
  const tile = useField(farmer, "tile");
  return (
    <g className="farmer" style={{ transform: shift(tile), color: colourOf(farmer.name) }}>
      {farmer.isOwner && <rect className="cursor" x="1" y="1" width="30" height="30" rx="6" />}
      <use href="#farmer" x="-11" y="3" />
      <text x="5" y="7">
        {farmer.name}
      </text>
    </g>
  );
}
