import type { DriverDeps, SoldierDriver } from "../soldier.ts";

export function createDriver(_deps: DriverDeps, _name: string, _command: string[]): SoldierDriver {
  throw new Error("SEAM");
}
