import { checkKeys, checkOption, SyncError } from "../../errors.js";
import type { Login, RoomRequest } from "../../protocol/handshake.js";
import { Handshake, type HandshakeHost, serverFull } from "../../server/peers/handshake.js";
import { type Admission, asGuest, identifyClient, type LoginOptions, spend } from "../../server/peers/login.js";
import { LoginLimit } from "../../server/peers/login-limit.js";
import type { Problems } from "../../server/problems.js";
import type { Limits } from "../../transport/limits.js";
import type { Link } from "../../transport/link.js";
import type { Clock } from "../../util/clock.js";
import { type LocalRooms, siteOf } from "./local-rooms.js";
import type { Matchmaker } from "./matchmaker.js";
import type { LiveRoom } from "./room.js";

export const MAX_TEXT = 64;

function checkRequest(request: RoomRequest | undefined): asserts request is RoomRequest {
  checkOption(!!request, "This server has rooms: connect with room: { type } or room: { id }");
  checkKeys("room", request, ["type", "id", "create", "unlisted", "filter", "seat"]);
  const { type, id, create = false, unlisted = false, filter = {}, seat = "" } = request;
  const isText = (value: unknown): boolean => typeof value === "string" && value.length <= MAX_TEXT;
  checkOption((type === undefined) !== (id === undefined), "room takes a type or an id");
  checkOption(id === undefined || !(create || request.filter), "create and filter go with a type, not an id");
  checkOption(
    isText(type === undefined ? id : type) && isText(seat),
    `A room's type and id are strings of at most ${MAX_TEXT} characters`,
  );
  checkOption(
    typeof create === "boolean" && (unlisted === false || (unlisted === true && create)),
    "unlisted needs create: true",
  );
  const isPlain = (value: unknown): boolean => isText(value) || typeof value === "number" || typeof value === "boolean";
  checkOption(
    typeof filter === "object" && filter !== null && !Array.isArray(filter) && Object.values(filter).every(isPlain),
    `A filter holds numbers, booleans and strings of at most ${MAX_TEXT} characters`,
  );
}

/** Takes links through login to a room of this process, or sends them on to the process that has their room. */
export class LoginRouter implements HandshakeHost {
  readonly handshakes = new Set<Handshake>();
  readonly logins = new Map<string, Handshake>();
  readonly clock: Clock;
  readonly limits: Limits;
  private readonly loginLimit: LoginLimit;
  /** Why it lets nobody in any more. */
  private closure: SyncError | undefined;
  /** By token: where a login went, so that one whose welcome was lost gets the same seat and not a second. */
  private readonly recent = new Map<string, string>();

  constructor(
    private readonly localRooms: LocalRooms,
    private readonly matchmaker: Matchmaker,
    private readonly options: LoginOptions,
    private readonly problems: Problems,
  ) {
    this.clock = localRooms.membership.clock;
    this.limits = localRooms.limits;
    this.loginLimit = new LoginLimit(this.limits.loginsPerMinute, this.clock);
  }

  accept(link: Link): void {
    const handshake = new Handshake(link, this);
    handshake.start();
    if (this.closure) handshake.refuse(this.closure);
  }

  close(reason: SyncError): void {
    this.closure = reason;
    for (const handshake of this.handshakes) handshake.refuse(reason);
  }

  login(handshake: Handshake, login: Login): void {
    this.route(handshake, login).catch((error: SyncError) => {
      // Why the store is away is the operator's business.
      const message = error.code === "store-unavailable" ? "The server cannot match players just now" : error.message;
      handshake.refuse({ code: error.code ?? "room-gone", message });
    });
  }

  private async route(handshake: Handshake, login: Login): Promise<void> {
    const { localRooms } = this;
    const { room: request, token } = login;
    checkRequest(request);
    const home = localRooms.rooms.get(request.id ?? this.recent.get(token) ?? "");
    if (home?.world?.admissions.recognises(token)) {
      return home.resume(handshake, login, () => this.login(handshake, login));
    }
    if (request.id !== undefined && siteOf(request.id) !== localRooms.id)
      return this.redirect(handshake, login, request);
    if (request.id !== undefined && !localRooms.rooms.has(request.id)) throw gone();

    const { info } = handshake.line;
    this.loginLimit.checkSource(info);
    const identified = await identifyClient(this.options, login.auth, info, this.problems);
    if (!handshake.line.open) return;
    const admission = this.loginLimit.admit(asGuest(identified, this.options, login), info);
    let { id, seat } = request;
    if (id === undefined) {
      const found = await this.matchmaker.find(request as RoomRequest & { type: string }, admission, info);
      [id, seat] = [found.room.id, found.token];
      if (siteOf(id) !== localRooms.id) return this.redirect(handshake, login, { id, seat });
    }
    const room = localRooms.rooms.get(id);
    if (!room) throw gone();
    if (seat === undefined && !room.seated(admission.identity))
      await localRooms.seats.find(room.type, admission.identity);
    await this.enter(handshake, login, admission, room, seat);
  }

  private async enter(
    handshake: Handshake,
    login: Login,
    admission: Admission,
    room: LiveRoom,
    seat?: string,
  ): Promise<void> {
    await room.ready;
    const token = room.reserve(admission.identity, seat);
    try {
      if (this.localRooms.peers >= this.limits.peers && !room.world.admissions.has(admission.identity))
        throw serverFull(this.limits);
      // Last of all, so that a ticket is not lost on a room that was full or a schema that differs.
      if (handshake.line.open && room.world.admissions.accepts(handshake, login)) {
        await spend(admission, this.problems);
      }
      if (!handshake.line.open) return room.release(token);
      room.seat(handshake, login, admission, room.reserve(admission.identity, token));
    } catch (error) {
      room.release(token);
      throw error;
    }
    this.recent.set(login.token, room.id);
    if (this.recent.size > 4096) this.recent.delete(this.recent.keys().next().value as string);
  }

  private async redirect(handshake: Handshake, login: Login, room: RoomRequest): Promise<void> {
    const { sites } = this.localRooms.directory;
    const { absences } = this.localRooms;
    const site = siteOf(room.id ?? "");
    // Also finds out whether the store is there, without which a missing process proves nothing.
    if (!sites.rows.has(site)) await sites.poll();
    const url = sites.rows.get(site)?.url ?? (await absences.urlOf(site));
    if (url === undefined && login.received !== undefined) await absences.giveUp(room.id ?? "", login.token);
    if (url === undefined) throw gone();
    handshake.refuse({ code: "redirect", message: "The room is on another server", redirect: { url, room } });
  }
}

function gone(): SyncError {
  return new SyncError("room-gone", "There is no such room, or it has ended");
}
