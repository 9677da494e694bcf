import type { shippingMethods } from "../../protocol/shipping.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";

export function shippingHandlers(_services: Services): Handlers<typeof shippingMethods> {
  return {}; // SEAM
}
