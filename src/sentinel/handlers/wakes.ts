import type { wakeMethods } from "../../protocol/wakes.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";

export function wakeHandlers(_services: Services): Handlers<typeof wakeMethods> {
  return {}; // SEAM
}
