import type { Peer, Synchronisable } from "synchronisable";

/** On the server: whether the outermost thing around a container is the player's own, or an unlocked chest. */
export function mayOpen(peer: Peer, container: Synchronisable): boolean {
  const parent = container.world.parentOf(container);
  if (parent) return mayOpen(peer, parent);
  return container.owner === peer || ("locked" in container && !container.locked);
}
