import { campaignMethods } from "./campaigns.ts";
import { landingMethods } from "./landing.ts";
import { rosterMethods } from "./roster.ts";
import { sentinelMethods } from "./sentinel.ts";
import { setupMethods } from "./setup.ts";
import { shippingMethods } from "./shipping.ts";
import { taskMethods } from "./tasks.ts";
import { wakeMethods } from "./wakes.ts";
import { webMethods } from "./web.ts";

/** All that a client can ask of the sentinel. The client imports only its type, to stay free of zod. */
export const methods = {
  ...sentinelMethods,
  ...taskMethods,
  ...wakeMethods,
  ...setupMethods,
  ...rosterMethods,
  ...landingMethods,
  ...shippingMethods,
  ...campaignMethods,
  ...webMethods,
};

export type Methods = typeof methods;
