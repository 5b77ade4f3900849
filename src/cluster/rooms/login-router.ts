import { callbackFailed, checkKeys, checkOption, Refusal, SyncError } from "../../errors.js";
import type { Login, RoomRequest } from "../../protocol/handshake.js";
import { Handshake, type HandshakeHost, serverFull } from "../../server/peers/handshake.js";
import { type Admission, asGuest, identifyClient, type LoginOptions, spend } from "../../server/peers/login.js";
import { LoginLimit } from "../../server/peers/login-limit.js";
import type { Problems } from "../../server/problems.js";
import type { Limits } from "../../transport/limits.js";
import type { Link } from "../../transport/link.js";
import type { Clock } from "../../util/clock.js";
import { type LocalRooms, NOT_LOADED, siteOf } from "./local-rooms.js";
import { creatorOf, type Matchmaker } from "./matchmaker.js";
import type { LiveRoom } from "./room.js";
import { isSavedID, recordOf, savedID } from "./saved-rooms.js";

export const MAX_TEXT = 64;
const ELSEWHERE = "The room is on another server";

function checkRequest(request: RoomRequest | undefined): asserts request is RoomRequest {
  checkOption(!!request, "This server has rooms: connect with room: { type } or room: { id }");
  checkKeys("room", request, ["type", "id", "key", "create", "unlisted", "filter", "seat"]);
  const { type, id, key, create = false, unlisted = false, filter = {}, seat = "" } = request;
  const isText = (value: unknown): boolean => typeof value === "string" && value.length <= MAX_TEXT;
  checkOption((type === undefined) !== (id === undefined), "room takes a type or an id");
  checkOption(
    key === undefined || (isText(key) && id === undefined && !create && !request.filter),
    `A key is a string of at most ${MAX_TEXT} characters, and goes with a type alone`,
  );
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
      const isStorage = ["storage-unavailable", "save-in-use", "bad-save"].includes(error.code);
      if (isStorage && error.message !== NOT_LOADED) this.problems.once(this, error.code, () => error);
      // Why the store or the storage is away is the operator's business.
      const message = error.code === "store-unavailable" ? "The server cannot match players just now" : error.message;
      handshake.refuse(
        isStorage ? { code: "storage-unavailable", message: NOT_LOADED } : { code: error.code ?? "room-gone", message },
      );
    });
  }

  private async route(handshake: Handshake, login: Login): Promise<void> {
    const { localRooms } = this;
    const { room: request, token } = login;
    checkRequest(request);
    const named = request.key === undefined ? request.id : savedID(request.type as string, request.key);
    const home = localRooms.rooms.get(named ?? this.recent.get(token) ?? "");
    if (home?.world?.admissions.recognises(token)) {
      return home.resume(handshake, login, () => this.login(handshake, login));
    }
    if (named !== undefined && isSavedID(named)) return this.routeToSaved(handshake, login, request, named);
    if (request.id !== undefined && !localRooms.rooms.has(request.id)) {
      if (siteOf(request.id) === localRooms.id) throw gone();
      return this.redirect(handshake, login, request);
    }

    const admission = await this.identify(handshake, login);
    if (!admission) return;
    let { id, seat } = request;
    if (id === undefined) {
      const found = await this.matchmaker.find(
        request as RoomRequest & { type: string },
        admission,
        handshake.line.info,
      );
      [id, seat] = [found.room.id, found.token];
      if (found.site !== localRooms.id) return this.redirect(handshake, login, { id, seat }, found.site);
    }
    const room = localRooms.rooms.get(id);
    if (!room) throw gone();
    if (seat === undefined && !room.seated(admission.identity))
      await localRooms.seats.find(room.type, admission.identity);
    await this.enter(handshake, login, admission, room, seat);
  }

  private async identify(handshake: Handshake, login: Login): Promise<Admission | undefined> {
    const { info } = handshake.line;
    this.loginLimit.checkSource(info);
    const identified = await identifyClient(this.options, login.auth, info, this.problems);
    return handshake.line.open ? this.loginLimit.admit(asGuest(identified, this.options, login), info) : undefined;
  }

  /** Nothing is made or woken for a client that has not logged in, or that the room's type does not admit. */
  private async routeToSaved(handshake: Handshake, login: Login, request: RoomRequest, id: string): Promise<void> {
    const { localRooms } = this;
    const { saved, directory } = localRooms;
    const sendTo = (url: string): void =>
      handshake.refuse({ code: "redirect", message: ELSEWHERE, redirect: { url, room: request } });
    const isKeyed = request.key !== undefined;
    if (isKeyed && localRooms.types.has(request.type as string))
      checkOption(
        !!localRooms.definitionOf(request.type as string).admit,
        `Rooms of type "${request.type}" have no keys`,
      );
    const entry = localRooms.rooms.has(id) ? undefined : await saved?.find(id);
    const holder = entry && (await saved?.holderOf(entry));
    if (holder) return sendTo(holder);
    const { type, key } = localRooms.rooms.get(id) ?? recordOf(entry) ?? request;
    if (type === undefined) throw gone();
    if (!localRooms.rooms.has(id) && (localRooms.full || !localRooms.types.has(type))) {
      await localRooms.stopping.get(id);
      const url = saved?.chooseSite(type);
      if (url) return sendTo(url);
      if (isKeyed && !directory.liveSites().some(([, { types }]) => types.includes(type)))
        localRooms.definitionOf(type);
      throw new SyncError("server-full", `No process can take a room of type ${JSON.stringify(type)}`);
    }
    const admission = await this.identify(handshake, login);
    if (!admission) return;
    await this.checkAdmits(type, key, admission);
    const making = isKeyed ? { type, key: key as string, ...creatorOf(admission, handshake.line.info) } : undefined;
    const room = await localRooms.wake(id, making);
    if (!room) throw gone();
    if (typeof room === "string") sendTo(room);
    else await this.enter(handshake, login, admission, room, request.seat);
  }

  private async checkAdmits(type: string, key: string | undefined, { auth }: Admission): Promise<void> {
    const { admit } = this.localRooms.definitionOf(type);
    try {
      if (key === undefined || (await admit?.(auth, key))) return;
    } catch (cause) {
      if (cause instanceof Refusal) throw new SyncError("login-refused", cause.message);
      this.problems.once(this, `admit ${type}`, () => callbackFailed(`The admit of "${type}"`, cause));
    }
    throw new SyncError("login-refused", "The room does not admit this player");
  }

  private async enter(
    handshake: Handshake,
    login: Login,
    admission: Admission,
    room: LiveRoom,
    seat?: string,
  ): Promise<void> {
    await room.ready;
    if (room.closed && room.saving) throw new SyncError("server-closed", "The room is being stored");
    // One from before a restart has its seat, though it may have no identity to find that by.
    const returning = room.world.admissions.isReturning(login, admission);
    const reserve = (claim?: string): string | undefined =>
      returning ? undefined : room.reserve(admission.identity, claim);
    const token = reserve(seat);
    try {
      if (this.localRooms.peers >= this.limits.peers && !returning && !room.world.admissions.has(admission.identity))
        throw serverFull(this.limits);
      // Last of all, so that a ticket is not lost on a room that was full or a schema that differs.
      const { admissions } = room.world;
      if (handshake.line.open && (admissions.versions.matches(login) || (await admissions.accepts(handshake, login)))) {
        await spend(admission, this.problems);
      }
      if (!handshake.line.open) return room.release(token);
      room.seat(handshake, login, admission, reserve(token));
    } catch (error) {
      room.release(token);
      throw error;
    }
    this.recent.set(login.token, room.id);
    if (this.recent.size > 4096) this.recent.delete(this.recent.keys().next().value as string);
  }

  private async redirect(
    handshake: Handshake,
    login: Login,
    room: RoomRequest,
    site = siteOf(room.id ?? ""),
  ): Promise<void> {
    const { sites } = this.localRooms.directory;
    const { absences } = this.localRooms;
    // Also finds out whether the store is there, without which a missing process proves nothing.
    if (!sites.rows.has(site)) await sites.poll();
    const url = sites.rows.get(site)?.url ?? (await absences.urlOf(site));
    if (url === undefined && login.received !== undefined) await absences.giveUp(room.id ?? "", login.token);
    if (url === undefined) throw gone();
    handshake.refuse({ code: "redirect", message: ELSEWHERE, redirect: { url, room } });
  }
}

function gone(): SyncError {
  return new SyncError("room-gone", "There is no such room, or it has ended");
}
