import type { Client } from "../client/client.js";
import { motions } from "../client/motion/predictor.js";
import { element, note, table } from "./dom.js";
import type { LoggedMessage } from "./recorder.js";
import { type ObjectReport, pickObjects, reportOf, type ServerReport } from "./report.js";

function cellsOf({ id, name, ownerID, fields }: ObjectReport, ...more: string[]): (Node | string)[] {
  const values = fields.map(([field, value]) =>
    element("div", "", element("span", "name", `${field} `), element("bdi", "", value)),
  );
  return [`${name} ${id}`, ownerID, ...more, element("div", "", ...values)];
}

function countOf(count: number, shown: number): HTMLElement {
  return note(
    count > shown ? `The first ${shown} of ${count} objects. Narrow them down by class or ID.` : `${count} objects`,
  );
}

export function objectsView(client: Client, filter: string): Node[] {
  const all = Array.from(client.connection.replica.population.byID.values(), ({ instance }) => instance);
  const { count, first } = pickObjects(all, filter);
  return [
    countOf(count, first.length),
    table(
      ["Object", "Owner", "Fields"],
      first.map((instance) => cellsOf(reportOf(instance))),
    ),
  ];
}

export function messagesView(messages: LoggedMessage[], filter: string): Node[] {
  const rows = messages
    .filter(({ label }) => label.toLowerCase().includes(filter.trim().toLowerCase()))
    .map(({ time, way, label, text }) => [time.toFixed(2), way, label, element("bdi", "", text)]);
  return [note("Since the panel was opened, newest first."), table(["Time", "Way", "What", "Values"], rows)];
}

export function predictionView(client: Client): Node[] {
  const motion = motions.get(client);
  const { roundTripMs, datagrams } = client.stats;
  const rows = [
    ["Status", client.stalled ? `${client.status}, stalled` : client.status],
    ["Round trip", `${Math.round(roundTripMs)} ms`],
    ["Datagrams", datagrams.up ? `up, ${(100 * datagrams.loss).toFixed(1)}% lost` : "down"],
  ];
  if (!motion) return [table(["Link", ""], rows), note("This client has no Motion, so it predicts nothing.")];
  const { frames, replays, replayedTicks, corrections, lastCorrected, ticksAhead, lateInputs } = motion.stats;
  const ofFrames = (count: number): string => `${count} of ${frames} frames`;
  return [
    table(["Link", ""], rows),
    table(
      ["Prediction", ""],
      [
        ["Others are displayed", `${Math.round(motion.delayMs)} ms late`],
        ["Ahead of the last frame", `${ticksAhead} ticks`],
        ["Replayed", `${ofFrames(replays)}, ${(replayedTicks / (replays || 1)).toFixed(1)} ticks each`],
        ["Corrected", ofFrames(corrections)],
        ["Last corrected", lastCorrected],
        ["Late inputs", String(lateInputs)],
      ],
    ),
  ];
}

export function serverView({ tick, tickMs, peers, count, objects }: ServerReport, peerID: number): Node[] {
  const sight = ({ visible, explanation }: ServerReport["objects"][0]): string =>
    explanation ? `${visible ? "Sees it" : "Hidden"}: ${explanation}` : "";
  return [
    note(`Tick ${tick} took ${tickMs.toFixed(2)} ms.`),
    table(
      ["Peer", "Link", "Round trip", "Sent"],
      peers.map((peer) => [
        String(peer.id),
        peer.connected ? "connected" : "away",
        `${Math.round(peer.roundTripMs)} ms`,
        `${peer.bytesSent.toLocaleString("en")} B`,
      ]),
    ),
    countOf(count, objects.length),
    table(
      ["Object", "Owner", `Peer ${peerID}`, "Fields"],
      objects.map((object) => cellsOf(object, sight(object))),
    ),
  ];
}
