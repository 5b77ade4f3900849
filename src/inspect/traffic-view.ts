import { element, note, table } from "./dom.js";
import { SAMPLES, type Sample } from "./recorder.js";

const COLOURS = ["#6ea8fe", "#f4a259", "#7bd389", "#e56b9f", "#b79ced", "#f2d94e"];
const REST = "#566078";
/** The figures are of the last samples. */
const RECENT = 8;

const perSecond = (bytes: number): string => `${Math.round(bytes).toLocaleString("en")} B/s`;

function sumBy(samples: Sample[], keyOf: (label: string) => string): [string, number][] {
  const sums = new Map<string, number>();
  for (const { fields } of samples)
    for (const [label, bytes] of fields) sums.set(keyOf(label), (sums.get(keyOf(label)) ?? 0) + bytes);
  return [...sums].sort(([, a], [, b]) => b - a);
}

/** One bar for each sample: the largest fields, and above them all else that has come. */
function plot(samples: Sample[], labels: string[]): HTMLCanvasElement {
  const canvas = Object.assign(element("canvas"), { width: 8 * SAMPLES, height: 240 });
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  const most = Math.max(1, ...samples.map(({ received, seconds }) => received / seconds));
  samples.forEach(({ fields, received, seconds }, i) => {
    const x = 8 * (SAMPLES - samples.length + i);
    const heightOf = (bytes = 0): number => (bytes / seconds / most) * 210;
    let y = canvas.height;
    pen.fillStyle = REST;
    pen.fillRect(x, y, 7, -heightOf(received));
    labels.forEach((label, place) => {
      pen.fillStyle = COLOURS[place];
      pen.fillRect(x, y, 7, -heightOf(fields.get(label)));
      y -= heightOf(fields.get(label));
    });
  });
  Object.assign(pen, { fillStyle: "#8f9bb3", font: "20px monospace" }).fillText(perSecond(most), 4, 20);
  return canvas;
}

export function trafficView(samples: Sample[]): Node[] {
  const recent = samples.slice(-RECENT);
  const seconds = recent.reduce((sum, sample) => sum + sample.seconds, 0) || 1;
  const total = (name: "received" | "sent"): string =>
    perSecond(recent.reduce((sum, sample) => sum + sample[name], 0) / seconds);
  const plotted = sumBy(samples, String)
    .slice(0, COLOURS.length)
    .map(([label]) => label);
  const swatch = (label: string): HTMLElement => {
    const made = element("span", "swatch");
    made.style.background = COLOURS[plotted.indexOf(label)] ?? REST;
    return element("span", "", made, label);
  };
  return [
    note(`Down ${total("received")}, up ${total("sent")}. Grey is other fields, messages and headers.`),
    plot(samples, plotted),
    table(
      ["Class", "Down"],
      sumBy(recent, (label) => label.split(".")[0]).map(([name, bytes]) => [name, perSecond(bytes / seconds)]),
    ),
    table(
      ["Field", "Down"],
      sumBy(recent, String).map(([label, bytes]) => [swatch(label), perSecond(bytes / seconds)]),
    ),
  ];
}
