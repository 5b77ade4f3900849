export { type MemoryStorageOptions, memoryStorage } from "./backends/memory.js";
export type { SaveStorage } from "./backends/storage.js";
export { postgresStorage, sqliteStorage } from "./backends/thread.js";
export type { Migrations, SaveData } from "./format/migrations.js";
export type { StoredObject, StoredPeer } from "./format/records.js";
export { type PersistOptions, persist } from "./persist.js";
export type { Save } from "./saver.js";
