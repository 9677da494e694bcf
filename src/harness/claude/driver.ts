import type { DriverDeps, SoldierDriver } from "../soldier.ts";

export function createDriver(_deps: DriverDeps): SoldierDriver {
  throw new Error("SEAM");
}
