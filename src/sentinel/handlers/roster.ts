import type { rosterMethods } from "../../protocol/roster.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";

export function rosterHandlers(_services: Services): Handlers<typeof rosterMethods> {
  return {}; // SEAM
}
