import type { shippingMethods } from "../../protocol/shipping.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";
import { viewTask } from "../views.ts";
import { findCampaign } from "./campaigns.ts";
import { resolveSubject } from "./subject.ts";

export function shippingHandlers(services: Services): Handlers<typeof shippingMethods> {
  return {
    async ship({ id: prefix, fix }, call) {
      const { id } = resolveSubject(services, prefix, call);
      const client = { signal: call.signal, progress: (progress: string) => call.emit({ progress }) };
      const shipped = await services.shipping.ship(id, fix, await call.dispatcher(), client);
      return { ...(findCampaign(services, id) ?? viewTask(services, services.tasks.get(id))), ...shipped };
    },
  };
}
