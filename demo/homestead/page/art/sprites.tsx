import type { ReactNode } from "react";
import { DRAWINGS } from "./drawings.js";

/** Defines each drawing once, for `<use>` to show by name. */
export function Sprites(): ReactNode {
  return (
    <svg id="sprites" aria-hidden="true">
      <defs>
        {Object.entries(DRAWINGS).map(([name, parts]) => (
          <g id={name} key={name}>
            {parts.map(([d, colour, width]) =>
              width ? (
                <path key={d} d={d} fill="none" stroke={colour} strokeWidth={width} />
              ) : (
                <path key={d} d={d} fill={colour} />
              ),
            )}
          </g>
        ))}
      </defs>
    </svg>
  );
}

export function Icon({ name }: { name: string }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 32 32" aria-hidden="true">
      <use href={`#${name}`} />
    </svg>
  );
}
