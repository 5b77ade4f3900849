export { type Bot, type BotOptions, type BotStats, type Bots, runBots } from "./bots.js";
export { VirtualClock } from "./clock.js";
export { checkDeploy, type DeployReport, describeGame } from "./deploy-check.js";
export type { Conditions, Network } from "./network.js";
export { type JoinOptions, type Player, type SimulateOptions, type Simulation, simulate } from "./simulate.js";
