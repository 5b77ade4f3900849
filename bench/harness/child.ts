import type { Figures } from "./suite.js";

/** The other end of `inOwnProcess`: measures the row given on the command line and hands back its figures. */
export async function respond<Options>(measure: (options: Options, longer: number) => Promise<Figures>): Promise<void> {
  const [options, longer] = JSON.parse(process.argv[2]) as [Options, number];
  const figures = await measure(options, longer);
  if (process.send) process.send(figures);
  else console.log(figures);
}
