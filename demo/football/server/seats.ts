import type { Peer, World } from "synchronisable";
import type { Car } from "../shared/rules.js";
import type { Bot } from "./bot.js";

/** Gives each player a bot's car, and gives it back when they leave. A seventh player watches until one is free. */
export function fillSeats(world: World, cars: Car[], makeBot?: (car: Car) => Bot): void {
  const stopBot = new Map<Car, () => void>();
  const waiting = new Set<Peer>();

  const startBot = (car: Car): void => {
    if (!makeBot) return;
    const bot = makeBot(car);
    const stop = world.control(car, () => bot.read());
    stopBot.set(car, stop);
  };
  const humansBeside = ({ team }: Car): number => cars.filter((car) => car.owner && car.team === team).length;
  const seatWaiting = (): void => {
    for (const peer of waiting) {
      const [car] = cars.filter(({ owner }) => !owner).sort((a, b) => humansBeside(a) - humansBeside(b));
      if (!car) return;
      waiting.delete(peer);
      stopBot.get(car)?.();
      world.setOwner(car, peer);
    }
  };

  for (const car of cars) startBot(car);
  world.on("join", (peer) => {
    waiting.add(peer);
    seatWaiting();
  });
  world.on("leave", (peer) => {
    waiting.delete(peer);
    for (const car of cars.filter(({ owner }) => owner === peer)) {
      world.setOwner(car, null);
      startBot(car);
    }
    seatWaiting();
  });
}
