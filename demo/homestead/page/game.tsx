import { type ReactNode, useState } from "react";
import { useAll, useField, useOne, useStalled } from "synchronisable/react";
import { Building } from "../shared/building.js";
import { Farmer } from "../shared/farmer.js";
import { isRipe, Land } from "../shared/land.js";
import { Inventory } from "./inventory/inventory.js";
import { MapView } from "./map/map-view.js";
import { useNotice } from "./notices.js";
import { hintFor, isGround, type Tool, Toolbar } from "./toolbar.js";

export function Game(): ReactNode {
  const land = useOne(Land);
  const me = useOne(Farmer, (each) => each.isOwner);
  const pack = useField(me, "pack");
  const standsOn = useField(me, "tile");
  const buildings = useAll(Building);
  const stalled = useStalled();
  const [tool, setTool] = useState<Tool>("hand");
  const [notice, attempt] = useNotice();
  if (!land || !me || !pack) return <p className="card">Walking to the valley…</p>;

  const act = (tile: number, dragged: boolean): void => {
    const cover = land.cover[tile];
    me.tile = tile;
    if (isGround(tool)) {
      // A stroke passes over obstacles without a complaint for each.
      if (land.ground[tile] !== tool && !(dragged && cover !== "none")) attempt(land.paint(tile, tool));
    } else if (cover === "site") setTool("hand");
    else if (tool !== "hand") {
      attempt(land.build(tile, tool, pack));
      setTool("hand");
    } else if (isRipe(cover)) attempt(land.gather(tile, pack));
    else if (cover === "none" && land.ground[tile] === "soil") attempt(land.sow(tile));
  };

  return (
    <div id="game">
      <div id="view">
        <MapView land={land} me={me} paints={isGround(tool)} onAct={act} />
        <div id="messages" role="status">
          {stalled && <p id="status">Connection lost. Reconnecting…</p>}
          {notice && <p id="notice">{notice}</p>}
        </div>
      </div>
      <div id="side">
        <Toolbar tool={tool} onPick={setTool} />
        <p id="hint">{hintFor(tool)}</p>
        <Inventory pack={pack} building={buildings.find((each) => each.tile === standsOn)} attempt={attempt} />
      </div>
    </div>
  );
}
