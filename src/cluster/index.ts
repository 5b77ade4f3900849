export type { RoomInfo } from "./directory.js";
export { type RedisStoreOptions, redisStore } from "./redis-store.js";
export type { Room } from "./room.js";
export { type RoomOptions, type RoomQuery, Rooms, type RoomsOptions } from "./rooms.js";
export { memoryStore, type Store } from "./store.js";
