import { z } from "zod";
import { method } from "./method.ts";

export interface SentinelFacts {
  pid: number;
  version: string;
  builtAt: number;
  startedAt: string;
  home: string;
  openTasks: number;
  heldWakes: number;
}

export const sentinelMethods = {
  sentinelFacts: method<SentinelFacts>()(z.object({}), { readOnly: true, passive: true }),
  sentinelStop: method<{ pid: number }>()(z.object({}), { passive: true }),
};
