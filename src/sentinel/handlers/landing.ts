import type { landingMethods } from "../../protocol/landing.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";

export function landingHandlers(_services: Services): Handlers<typeof landingMethods> {
  return {}; // SEAM
}
