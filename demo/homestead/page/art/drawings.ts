/** A path in a square of 32. With a width it is stroked, and otherwise filled. */
type Part = [path: string, colour: string, width?: number];

function oval(x: number, y: number, rx: number, ry: number = rx): string {
  return `M${x - rx} ${y}a${rx} ${ry} 0 1 0 ${2 * rx} 0a${rx} ${ry} 0 1 0 ${-2 * rx} 0`;
}

const shadow: Part = [oval(16, 28, 12, 3), "#0002"];
const swatch = "M8 3h16q5 0 5 5v16q0 5-5 5H8q-5 0-5-5V8q0-5 5-5";
const tufts: Part = ["M8 12l-1-3m3 3l1-4M22 24l-1-3m3 3l1-4", "#6fa94c", 1.2];
const furrows: Part = ["M7 9h18M7 16h18M7 23h18", "#77502f", 2];
const pebbles: Part = [oval(11, 11, 2.5, 1.6) + oval(22, 19, 3, 2) + oval(12, 23, 1.6, 1.1), "#cbb17c"];
const ripples: Part = ["M7 12q2.5-2 5 0t5 0M15 22q2.5-2 5 0t5 0", "#b3e2f5", 1.3];
const boulder: Part[] = [
  ["M4 26l3-12 8-7 9 4 5 15-12 3Z", "#8b929e"],
  ["M7 14l8-7 9 4-7 6Z", "#bcc3cc"],
  ["M17 17l7-6 5 15-12 3Z", "#737a87"],
];

export const DRAWINGS: Record<string, Part[]> = {
  "grass-marks": [tufts],
  "soil-marks": [furrows],
  "path-marks": [pebbles],
  "water-marks": [ripples],
  grass: [[swatch, "#8fc765"], tufts],
  soil: [[swatch, "#936640"], furrows],
  path: [[swatch, "#e4cf9e"], pebbles],
  water: [[swatch, "#5cb3dd"], ripples],
  hand: [
    ["M11 18V8M15.5 16V5M20 16V7M24 19v-8M11 24l-5-7", "#d9955f", 4],
    ["M9 16h17v5q0 8-8 8t-9-7Z", "#d9955f"],
  ],
  tree: [
    shadow,
    ["M16 27v-9", "#7a5230", 4.5],
    [oval(10, 16, 7) + oval(22, 16, 7) + oval(16, 10, 9), "#37814a"],
    [oval(13.5, 9, 5.5) + oval(9, 15, 3.5), "#4f9f58"],
    [oval(21, 13, 1.4) + oval(13, 18, 1.4), "#e8604c"],
  ],
  stump: [
    [oval(16, 26, 8, 2.5), "#0002"],
    ["M11 19h10l1 7q-6 2-12 0Z", "#7a5230"],
    [oval(16, 19, 5, 2.4), "#dcb57a"],
  ],
  rock: [shadow, ...boulder],
  rubble: [[oval(11, 23, 4, 2.6) + oval(21, 25, 3, 2) + oval(19, 18, 2.4, 1.7), "#8b929e"]],
  sprout: [["M9 24l-2-4m2 4l2-4M16 16l-2-4m2 4l2-4M23 24l-2-4m2 4l2-4", "#a5e06b", 1.8]],
  stalks: [["M9 26V13m0 8l-3-4M16 26V9m0 9l3-4M23 26V13m0 8l3-4", "#a9cf52", 2]],
  wheat: [
    ["M12 28L8 14M16 28V11M20 28l4-14", "#cf9c2c", 1.6],
    [oval(8, 12, 2.8, 6) + oval(16, 9, 2.8, 6) + oval(24, 12, 2.8, 6), "#f0c243"],
  ],
  site: [["M7 22h18v6H7Z", "#b99a68"]],
  chest: [
    shadow,
    ["M5 15h22v13H5Z", "#9a6232"],
    ["M5 16v-3q0-5 5-5h12q5 0 5 5v3Z", "#bd8045"],
    ["M9 8h3v20H9ZM20 8h3v20h-3Z", "currentColor"],
    ["M5.5 16h21", "#5e3a1c", 1],
    ["M14 14h4v5h-4Z", "#ffd966"],
  ],
  cottage: [
    shadow,
    ["M21 3h4v8h-4Z", "#7d7f88"],
    ["M5 15h22v14H5Z", "#ecd3a3"],
    ["M1 17L16 3l15 14Z", "currentColor"],
    ["M9 20h6v9H9Z", "#7a5230"],
    ["M19 20h5v5h-5Z", "#72bde0"],
  ],
  windmill: [
    shadow,
    ["M12 11h8l4 18H8Z", "#d2b07c"],
    ["M10 12l6-8 6 8Z", "currentColor"],
    ["M14 23h4v6h-4Z", "#7a5230"],
    ["M7 3l18 18M25 3L7 21", "#7a5230", 1.4],
    ["M14 10L7 3 4 6l7 7ZM18 14l7 7 3-3-7-7ZM18 10l7-7-3-3-7 7ZM14 14l-7 7 3 3 7-7Z", "#dfe6ee"],
    [oval(16, 12, 2), "#5e3a1c"],
  ],
  padlock: [
    ["M23 22v-2a3 3 0 0 1 6 0v2", "#444", 1.6],
    ["M21 22h10v8H21Z", "#ffd966"],
    [oval(26, 26, 1.3), "#444"],
  ],
  farmer: [
    [oval(16, 28, 6, 2), "#0003"],
    ["M14 24v3M18 24v3", "#3b4763", 2.6],
    ["M11 25v-3q0-4 5-4t5 4v3Z", "currentColor"],
    [oval(16, 15.5, 4), "#f6cda4"],
    [oval(14.6, 16.3, 0.6) + oval(17.4, 16.3, 0.6), "#333"],
    [oval(16, 13, 7, 1.8) + oval(16, 11.5, 3.6, 2.8), "#e9bd4e"],
  ],
  wood: [
    ["M9 14l15-6M9 24l15-6", "#8a5a30", 8],
    [oval(9, 14, 3.3) + oval(9, 24, 3.3), "#e6c088"],
  ],
  stone: boulder,
  bag: [
    ["M12 10L9 4h14l-3 6q8 5 8 12 0 7-12 7T4 22q0-7 8-12", "#b5683e"],
    ["M11 10.5h10l3 5", "#f3d489", 2],
  ],
};
