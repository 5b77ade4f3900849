import { Building } from "./building.js";
import { Container } from "./container.js";
import { Farmer } from "./farmer.js";
import { Land } from "./land.js";

export const classes = { Building, Container, Farmer, Land };
