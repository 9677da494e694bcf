import type { webMethods } from "../../protocol/web.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";
import type { Site } from "../web/site.ts";

export function webHandlers(_services: Services, _site: Site): Handlers<typeof webMethods> {
  return {}; // SEAM
}
