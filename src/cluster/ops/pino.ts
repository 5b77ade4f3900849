import { checkOption } from "../../errors.js";
import { parseLine } from "./log-format.js";

export interface Pino {
  child(fields: object, options?: { level: string }): Pino;
  levels: { labels: Record<number, string> };
  [key: symbol]: unknown;
}

export function isPino(logger: object | undefined): logger is Pino {
  return !!logger && Symbol.for("pino.serializers") in Object(logger);
}

/** One of `pino.symbols`, which cannot be imported: pino is the game's dependency. */
function symbolOf(logger: Pino, name: string): symbol {
  let symbol: symbol | undefined;
  for (let holder = logger; holder && !symbol; holder = Object.getPrototypeOf(holder)) {
    symbol = Object.getOwnPropertySymbols(holder).find(({ description }) => description === name);
  }
  checkOption(!!symbol, `This pino has no ${name}, so its redact cannot be applied: use pino(options, service.log)`);
  return symbol;
}

/** A child of `logger` that gives its lines, of every level, to `write` alone. They have been through its `redact`. */
export function divert(logger: Pino, write: (fields: object, message: unknown) => void): Pino {
  const messageKey = logger[symbolOf(logger, "pino.messageKey")] as string;
  const [lowest] = Object.values(logger.levels.labels);
  const child = logger.child({}, { level: lowest });
  child[symbolOf(logger, "pino.stream")] = {
    write(text: string): void {
      const { [messageKey]: message, ...fields } = parseLine(text);
      write(fields, message);
    },
  };
  return child;
}
