/** What one contender measured for one row, by name. */
export type Figures = Record<string, number>;

/** Figures by row ID, then by contender. Whatever a filter left out is missing. */
export type Results = Record<string, Record<string, Figures | undefined> | undefined>;

export interface RunSettings {
  /** Multiplies the number of samples. */
  longer: number;
  profile: boolean;
}

export interface Row<Options = unknown> {
  /** Names the row on the command line. */
  id: string;
  title: string;
  /** Every contender gets the same options, as JSON. */
  options: Options;
  nodeFlags?: string[];
}

export type Contender = (row: Row, label: string, settings: RunSettings) => Promise<Figures>;

/** One table. To add one, write a file in `suites/` and list it in `main.ts`. */
export interface Suite<Options = unknown> {
  id: string;
  title: string;
  /** Too slow for the default run. */
  onRequest?: boolean;
  /** The first is ours, and ratios compare each of the others with it. */
  contenders: Record<string, Contender>;
  columns: { figure: string; title: string; moreIsBetter?: boolean }[];
  rows: Row<Options>[];
  /** Sentences for below the table, such as comparisons between rows. */
  notes?(results: Results): string[];
}
