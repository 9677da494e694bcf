import type { Log } from "../../base/log.ts";
import type { Camps } from "../../camp/camps.ts";
import type { CampaignStore } from "../../campaign/store.ts";
import type { Configs } from "../../config/configs.ts";
import type { Environments } from "../../project/environments.ts";
import type { Projects } from "../../project/projects.ts";
import type { Tasks } from "../../task/tasks.ts";
import type { Shipments } from "./shipment.ts";
import type { Shippable } from "./shippable.ts";

export interface ShippingDeps {
  home: string;
  log: Log;
  projects: Projects;
  configs: Configs;
  environments: Environments;
  camps: Camps;
  tasks: Tasks;
  campaignStore: CampaignStore;
}

/** What the parts of shipping share. */
export interface ShippingContext extends ShippingDeps {
  shipments: Shipments;
  subject(id: string): Shippable;
  /** Forgets the shipments of closed work. One whose run is under way is forgotten when that ends. */
  dropClosed(): void;
}
