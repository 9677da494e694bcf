import type { Environment } from "../base/environment.ts";
import { loadBundle } from "../base/loader.ts";
import { homeOf } from "../protocol/address.ts";

const env = process.env as Environment;
loadBundle("client", env.VX_HOME || env.HOME ? homeOf(env) : undefined);
