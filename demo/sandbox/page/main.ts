import { type Client, connect, Motion, type SyncError } from "synchronisable";
import { notify } from "../../common/dom.js";
import { classes, Mat, messages, SHAPES, Toy } from "../game.js";
import { followHand } from "./hand.js";
import { showConnection, showEnd } from "./notices.js";
import { addMat, addToy, draw, type Model, move, paint, remove } from "./stage.js";

const COLORS = ["tomato", "dodgerblue", "orange", "mediumseagreen", "orchid", "turquoise"];
const UNOWNED = "slategray";

function play(client: Client<typeof messages>): void {
  const motion = new Motion(client);
  const toys = new Map<Toy, Model>();
  showConnection(client);
  client.handle("notice", notify);
  followHand(client, toys);
  offerToys(client);

  client.each(Mat, (mat) => {
    const mesh = addMat(mat.seat, COLORS[mat.seat]);
    if (mat.isOwner) document.body.style.setProperty("--mine", COLORS[mat.seat]);
    return (): void => remove(mesh);
  });

  motion.each(Toy, (toy) => {
    const mesh = addToy(toy.shape);
    toys.set(toy, mesh);
    return (): void => {
      toys.delete(toy);
      remove(mesh);
    };
  });

  requestAnimationFrame(function frame(): void {
    const colors = new Map([...client.all(Mat)].map(({ ownerID, seat }) => [ownerID, COLORS[seat]]));
    for (const [toy, mesh] of toys) {
      move(mesh, motion.display(toy).position);
      paint(mesh, colors.get(toy.ownerID) ?? UNOWNED);
    }
    draw();
    requestAnimationFrame(frame);
  });
}

function offerToys(client: Client): void {
  const complain = ({ code, message }: SyncError): void =>
    notify(code === "refused" ? message : "That toy was not made");
  for (const shape of SHAPES) {
    const button = Object.assign(document.createElement("button"), { textContent: shape });
    button.onclick = (): void => void client.spawn(Object.assign(new Toy(), { shape })).catch(complain);
    document.querySelector("nav")?.append(button);
  }
}

connect("/", { classes, messages }).then(play, showEnd);
