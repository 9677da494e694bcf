import type { setupMethods } from "../../protocol/setup.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";

export function setupHandlers(_services: Services): Handlers<typeof setupMethods> {
  return {}; // SEAM
}
