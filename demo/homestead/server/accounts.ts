import { createHash } from "node:crypto";
import { Refusal, type World } from "synchronisable";
import { Container } from "../shared/container.js";
import { Farmer, NAME_LENGTH } from "../shared/farmer.js";

const MAX_ACCOUNTS = 500;

/** The first to use a name gets it, and needs the same secret from then on. Returns the account's identity. */
export function logIn(world: World, credentials: unknown): string {
  const { name, secret } = Object(credentials);
  if (typeof name !== "string" || name.length > NAME_LENGTH || !/^[\p{L}\d]+( [\p{L}\d]+)*$/u.test(name))
    throw new Refusal(`Use up to ${NAME_LENGTH} letters and digits.`);
  if (typeof secret !== "string" || secret.length < 32) throw new Refusal("Please reload the page.");

  // The secret is long and random, so a quick hash is enough to keep it out of the save.
  const secretHash = createHash("sha256").update(secret).digest("hex");
  const identity = name.normalize("NFKC").toLowerCase();
  const farmer = farmerOf(world, identity) ?? register(world, identity, name, secretHash);
  if (farmer.secretHash !== secretHash) throw new Refusal("That name is taken. Choose another.");
  return identity;
}

export function farmerOf(world: World, identity: string | number | null | undefined): Farmer | undefined {
  return identity ? [...world.ownedBy({ identity }, Farmer)][0] : undefined;
}

/** Done during the login and not at `join`, so that two who race for a name cannot both get it. */
function register(world: World, identity: string, name: string, secretHash: string): Farmer {
  const accounts = world.all(Farmer).size;
  if (accounts >= MAX_ACCOUNTS) throw new Refusal("The valley has no room for more farmers.");
  const owner = { identity };
  const farmer = world.spawn(Object.assign(new Farmer(), { name, secretHash }), { owner });
  farmer.tile += accounts % 4;
  farmer.pack = world.spawn(new Container(8), { owner, parent: farmer, audience: "owner" });
  farmer.pack.add("wood", 6);
  return farmer;
}
