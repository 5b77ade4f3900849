import { checkOption, SyncError } from "../errors.js";
import type { Procedure } from "../schema/procedures.js";
import type { Registry } from "../schema/registry.js";
import type { ReportOnce } from "../util/report-once.js";
import { Rejection } from "./failure.js";

type Handler = (...values: never[]) => unknown;

/** The one handler of each named message. */
export class Handlers {
  private readonly byProcedure = new Map<Procedure, Handler>();

  constructor(
    private readonly registry: Registry,
    private readonly reportOnce: ReportOnce,
  ) {}

  add(name: string, handler: Handler): () => void {
    const procedure = this.registry.message(name);
    checkOption(typeof handler === "function", `The handler of ${procedure.label} must be a function`);
    if (this.has(procedure)) throw new SyncError("already-handled", `There is a handler of ${procedure.label} already`);
    this.byProcedure.set(procedure, handler);
    return () => {
      if (this.byProcedure.get(procedure) === handler) this.byProcedure.delete(procedure);
    };
  }

  has(procedure: Procedure): boolean {
    return this.byProcedure.has(procedure);
  }

  run(procedure: Procedure, body: unknown, ...sender: unknown[]): unknown {
    const handler = this.byProcedure.get(procedure) as ((...values: unknown[]) => unknown) | undefined;
    if (handler) return handler(body, ...sender);
    const error = new Rejection("no-handler", `Nothing handles ${procedure.label}`);
    this.reportOnce(procedure, error.code, () => error);
    throw error;
  }
}
