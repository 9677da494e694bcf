import type { Camps } from "../camp/camps.ts";
import type { Configs } from "../config/configs.ts";
import type { Landing } from "../landing/landing.ts";
import type { Log } from "../log.ts";
import type { Projects } from "../project/projects.ts";
import type { Environments } from "../task/environments.ts";
import type { Tasks } from "../task/tasks.ts";
import type { Cargo } from "./cargo.ts";
import type { Shipments } from "./shipment.ts";

export interface ShippingDeps {
  home: string;
  log: Log;
  projects: Projects;
  configs: Configs;
  environments: Environments;
  camps: Camps;
  tasks: Tasks;
  landing: Landing;
}

/** What the parts of shipping share. */
export interface Port extends ShippingDeps {
  shipments: Shipments;
  cargo(id: string): Cargo;
  /** Forgets the shipments of closed work. One whose run is under way is forgotten when that ends. */
  dropClosed(): void;
}
