import { redisStore, type Service } from "synchronisable/cluster";

export const store = redisStore(process.env.REDIS_URL ?? "");

/** Tells main.ts that this process is up, and keeps it from outliving that one. */
export function reportToParent(service: Service): void {
  process.send?.(service.url ?? "");
  process.once("disconnect", () => service.stop());
}
