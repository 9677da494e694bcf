import { spawn } from "node:child_process";
import { currentEnvironment } from "../base/environment.ts";
import { findProgram } from "../process/which.ts";

/** Starts the person's browser on an address, and says whether there was one to start. */
export function openBrowser(url: string): Promise<boolean> {
  const env = currentEnvironment();
  // Without a display, xdg-open would start a text browser that nobody can see.
  const desktop = env.DISPLAY || env.WAYLAND_DISPLAY ? ["xdg-open"] : [];
  const system = process.platform === "darwin" ? ["open"] : ["wslview", ...desktop];
  const program = [...(env.BROWSER?.split(":") ?? []), ...system]
    .map((name) => name && findProgram(name, env))
    .find(Boolean);
  if (!program) return Promise.resolve(false);
  return new Promise((resolve) => {
    const child = spawn(program, [url], { detached: true, stdio: "ignore" });
    child.once("spawn", () => resolve(true)).once("error", () => resolve(false));
    child.unref();
  });
}
