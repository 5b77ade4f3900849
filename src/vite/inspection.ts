import type { IncomingMessage, ServerResponse } from "node:http";
import { pickObjects, reportOf, type ServerReport } from "../inspect/report.js";
import type { World } from "../server/world.js";

const LOOPBACK = /^(127\.|::1$|::ffff:127\.)/;
const LOCAL_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;

/** It shows every secret, so it is not for other machines, for what a tunnel on this one passes on, or for other sites' pages. */
function isFromThisMachine({ socket, headers }: IncomingMessage): boolean {
  const isPassedOn = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"].some((name) => name in headers);
  const isOtherSite = !["same-origin", "none", undefined].includes(headers["sec-fetch-site"]);
  const isOtherOrigin = !!headers.origin && headers.origin.replace(/^https?:\/\//, "") !== headers.host;
  return (
    LOOPBACK.test(socket.remoteAddress ?? "") &&
    LOCAL_HOST.test(headers.host ?? "") &&
    !isPassedOn &&
    !isOtherSite &&
    !isOtherOrigin
  );
}

function report(world: World, query: URLSearchParams): ServerReport {
  const chosen = [...world.peers].find(({ id }) => id === Number(query.get("peer")));
  const all = Array.from(world.savedParts.objects.population.byID.values(), ({ instance }) => instance);
  const { count, first } = pickObjects(all, query.get("filter") ?? "");
  return {
    tick: world.tickNumber,
    tickMs: world.stats.tickMs,
    peers: Array.from(world.peers, ({ id, connected, stats }) => ({
      id,
      connected,
      roundTripMs: stats.roundTripMs,
      bytesSent: stats.bytesSent,
    })),
    count,
    objects: first.map((instance) => {
      const { visible, text } = (chosen && world.explain(chosen, instance)) ?? {};
      return { ...reportOf(instance), visible, explanation: text };
    }),
  };
}

/** Answers the inspector's questions about the server's side. */
export function answerInspector(
  findWorld: (roomID: string | null) => World | undefined,
  request: IncomingMessage,
  response: ServerResponse,
): void {
  const answer = (status: number, body: unknown): void => {
    response.writeHead(status, {
      "Content-Type": "application/json",
      "Cache-Control": "no-store",
      "X-Content-Type-Options": "nosniff",
    });
    response.end(JSON.stringify(body));
  };
  const query = new URLSearchParams(request.url?.split("?")[1]);
  const world = findWorld(query.get("room"));
  if (!isFromThisMachine(request)) answer(403, "The server's side is shown only on its own machine, at localhost.");
  else if (world) answer(200, report(world, query));
  else answer(404, "No world is being served just now.");
}
