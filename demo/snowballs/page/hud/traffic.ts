import type { Client } from "synchronisable";
import { byID, penOf, setText } from "../../../common/dom.js";
import { describeLane } from "../../../common/network.js";
import { outline, type Pen } from "../art/pen.js";

const SAMPLE_MS = 500;
const SAMPLES = 48;

/** Shows the bytes a second in each direction, as numbers and as a plot, and the state of the lane. */
export function showTraffic(client: Client): void {
  const pen = penOf(byID<HTMLCanvasElement>("plot"));
  const down = new Array<number>(SAMPLES).fill(0);
  const up = [...down];
  client.takeStats();
  plot(pen, down, up);
  setInterval(() => {
    const { bytesReceived, bytesSent, seconds, roundTripMs } = client.takeStats();
    record("down", down, bytesReceived / seconds);
    record("up", up, bytesSent / seconds);
    setText("ping", client.status === "connected" && !client.stalled ? `${Math.round(roundTripMs)} ms` : "–");
    setText("lane", describeLane(client));
    plot(pen, down, up);
  }, SAMPLE_MS);
}

function record(id: string, rates: number[], rate: number): void {
  rates.push(rate);
  rates.shift();
  setText(id, `${Math.round(rate).toLocaleString("en")} B/s`);
}

function plot(pen: Pen, down: number[], up: number[]): void {
  const { width, height } = pen.canvas;
  const top = Math.ceil(Math.max(...down, ...up, 1) / 800) * 1000;
  pen.fillStyle = "#182946";
  pen.fillRect(0, 0, width, height);
  for (const [rates, colour] of [
    [down, "#6cc5ff"],
    [up, "#ffc55c"],
  ] as const) {
    pen.beginPath();
    for (const [i, rate] of rates.entries()) pen.lineTo((i / (SAMPLES - 1)) * width, height * (1 - rate / top));
    outline(pen, colour, 3);
    pen.lineTo(width, height);
    pen.lineTo(0, height);
    pen.fillStyle = `${colour}30`;
    pen.fill();
  }
  pen.fillStyle = "#a9c3e6";
  pen.font = "bold 19px sans-serif";
  pen.fillText(`${top / 1000} kB/s`, 12, 24);
}
