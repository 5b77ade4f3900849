import type { Session } from "../connection/session.js";
import type { ClientObject } from "../state/client-object.js";

/** Objects that come and go by a prediction. The game is told between steps, never in the middle of one. */
export class Presence {
  private readonly changed = new Set<ClientObject>();
  private readonly ended = new Set<ClientObject>();

  constructor(private readonly session: Session) {}

  /** It has been made, and is in the game's sight. */
  add(object: ClientObject): void {
    this.changed.add(object);
  }

  /** A hidden object is left out of `all` and `each`, but is not destroyed, as it may come back. */
  setHidden(object: ClientObject, hidden: boolean): void {
    const { population } = object.replica;
    if (!object.alive || hidden === object.replica.isHidden(object)) return;
    if (hidden) population.remove(object.id, object);
    else population.add(object.id, object);
    this.changed.add(object);
  }

  /** It is to be destroyed. */
  end(object: ClientObject): void {
    const { replica } = object;
    const wasAlive = object.alive;
    object.rosters = 0;
    replica.withdraw(object);
    if (wasAlive && object.created) replica.resolveReferrers([object]);
    this.ended.add(object);
  }

  /** Runs the game's callbacks. Those of a frame's own arrivals have run already. */
  announce(): void {
    const { session } = this;
    const { lifecycle, replica } = session.host;
    // A step may have changed what is watched, though nothing has come or gone.
    if (this.changed.size + this.ended.size === 0) {
      lifecycle.notify([]);
      return;
    }
    const [changed, ended] = [[...this.changed].filter(({ alive }) => alive), [...this.ended]];
    this.changed.clear();
    this.ended.clear();
    lifecycle.create(changed.filter(({ created }) => !created));
    lifecycle.notify(changed);
    for (const object of changed) if (replica.isHidden(object)) lifecycle.subscriptions.depart(object);
    if (ended.length > 0) session.remove(ended);
  }
}
