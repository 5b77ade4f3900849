import { bidirectional, t } from "synchronisable";
import { expect, test } from "vitest";
import { play } from "../../support/game.js";
import { classWith } from "../../support/versions.js";

const row = (n) => ({ n, cells: [{ x: 0 }] });

test.each([
  ["client", "the server's change", ({ ship }) => ship.rows.push(row(9))],
  ["client", "a write that is undone", ({ copy }) => copy.rows.push("nonsense")],
  ["server", "a client's write", ({ copy }) => copy.rows.push(row(9))],
  ["server", "a client's edit of one", ({ copy }) => copy.rows[1].n++],
])("items that look alike stay objects of their own on the %s after %s", async (side, _, disturb) => {
  const type = t.array(t.struct({ n: t.int(), cells: t.array(t.struct({ x: t.int() })) }));
  const Ship = classWith({ rows: [[row(1), row(2)], bidirectional, type] });
  const { world, join, settle, takeErrors } = play({ classes: { Ship } });
  const { peer, see } = await join();
  const ship = world.spawn(new Ship(), { owner: peer });
  await settle();
  const copy = see(ship);
  const editor = side === "client" ? copy : ship;
  editor.rows.unshift({ n: 0, cells: [{ x: 0 }, { x: 1 }] });
  await settle();
  disturb({ ship, copy });
  await settle();
  takeErrors();
  editor.rows[0].cells[0].x = 5;
  await settle();
  expect(ship.rows.slice(0, 3).map(({ cells }) => cells[0].x)).toEqual([5, 0, 0]);
});
