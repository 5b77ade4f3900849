import type { ReactNode } from "react";
import { DESIGNS, type Design, PRICES } from "../shared/designs.js";
import { GROUNDS, type Ground } from "../shared/land.js";
import { Icon } from "./art/sprites.js";

export type Tool = "hand" | Ground | Design;
const TOOLS: Tool[] = ["hand", ...GROUNDS, ...DESIGNS];

export function isGround(tool: Tool): tool is Ground {
  return GROUNDS.includes(tool as Ground);
}

export function hintFor(tool: Tool): string {
  if (tool === "hand") return "Tap to gather, sow or open. Drag to look.";
  if (tool === "water") return "Paint water. Things grow faster beside it.";
  if (isGround(tool)) return `Tap or drag to paint ${tool}.`;
  const price = Object.entries(PRICES[tool]).map(([item, count]) => `${count} ${item}`);
  return `A ${tool} takes ${price.join(", ")}.`;
}

export function Toolbar({ tool, onPick }: { tool: Tool; onPick(tool: Tool): void }): ReactNode {
  return (
    <nav id="tools" aria-label="Tools">
      {TOOLS.map((each) => (
        <button
          type="button"
          key={each}
          title={each}
          aria-label={each}
          aria-pressed={each === tool}
          onClick={() => onPick(each)}
        >
          <Icon name={each} />
        </button>
      ))}
    </nav>
  );
}
