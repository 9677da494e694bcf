import type { Environment } from "../environment.ts";
import { loadBundle } from "../loader.ts";
import { homeOf } from "../protocol/address.ts";

const env = process.env as Environment;
loadBundle("client", env.VX_HOME || env.HOME ? homeOf(env) : undefined);
