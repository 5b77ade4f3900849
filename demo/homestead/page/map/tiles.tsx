import { memo, type ReactNode } from "react";
import { useField } from "synchronisable/react";
import { type Cover, type Ground, HEIGHT, type Land, placeOf, WIDTH } from "../../shared/land.js";

export const TILE = 32;
const NUMBERS = Array.from({ length: WIDTH * HEIGHT }, (_, tile) => tile);

export function shift(tile: number): string {
  const { x, y } = placeOf(tile);
  return `translate(${x * TILE}px, ${y * TILE}px)`;
}

export const Tiles = memo(function Tiles({ land }: { land: Land }): ReactNode {
  const ground = useField(land, "ground");
  const cover = useField(land, "cover");
  return NUMBERS.map((tile) => (
    <Tile
      key={tile}
      tile={tile}
      ground={ground[tile]}
      cover={cover[tile]}
      joinsLeft={tile % WIDTH === 0 || joins(ground[tile], ground[tile - 1])}
      joinsRight={tile % WIDTH === WIDTH - 1 || joins(ground[tile], ground[tile + 1])}
      joinsUp={joins(ground[tile], ground[tile - WIDTH])}
      joinsDown={joins(ground[tile], ground[tile + WIDTH])}
    />
  ));
});

/** Water runs on under a path, and everything runs on past the map's edge. */
function joins(ground: Ground, other: Ground | undefined): boolean {
  return !other || other === ground || (ground === "water" && other === "path");
}

interface Props extends Record<`joins${"Left" | "Right" | "Up" | "Down"}`, boolean> {
  tile: number;
  ground: Ground;
  cover: Cover;
}

const Tile = memo(function Tile({ tile, ground, cover, joinsLeft, joinsRight, joinsUp, joinsDown }: Props): ReactNode {
  // A patch reaches its neighbours of the same ground, and is rounded where it has none.
  const [left, top] = [joinsLeft ? -0.3 : 0, joinsUp ? -0.3 : 0];
  const [right, bottom] = [joinsRight ? TILE + 0.3 : TILE, joinsDown ? TILE + 0.3 : TILE];
  const [a, b, c, d] = [
    joinsUp || joinsLeft,
    joinsUp || joinsRight,
    joinsDown || joinsRight,
    joinsDown || joinsLeft,
  ].map((joined) => (joined ? 0 : 9));
  const patch = `M${left} ${top + a}q0 ${-a} ${a} ${-a}H${right - b}q${b} 0 ${b} ${b}V${bottom - c}q0 ${c} ${-c} ${c}H${left + d}q${-d} 0 ${-d} ${-d}Z`;
  const speckled = ground === "soil" || (tile * tile * 7 + tile * 3) % 11 < 5;
  return (
    <g id={`tile-${tile}`} data-ground={ground} data-cover={cover} style={{ transform: shift(tile) }}>
      <rect width={TILE} height={TILE} className={(tile + placeOf(tile).y) % 2 ? "grass" : "mown"} />
      {ground !== "grass" && <path d={patch} className={ground} />}
      {speckled && <use href={`#${ground}-marks`} />}
      {cover !== "none" && <use href={`#${cover}`} />}
    </g>
  );
});
