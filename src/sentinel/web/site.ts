import type { Invoke } from "../call.ts";
import type { Services } from "../services.ts";

/** The pages on loopback. `invoke` runs any of the protocol's methods, as the CLI would. */
export class Site {
  constructor(_services: Services, _invoke: Invoke) {} // SEAM

  /** Listens again if pages may still be open. */
  start(): void {}

  get busy(): boolean {
    return false;
  }
}
