// Wakes this Pi session when a task that it dispatched with vx needs it. `vx upgrade` refreshes this file.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const HAS_WAKE = 2;
const LONGEST_PAUSE = 300_000;

/** The launcher works where `PATH` has neither vx nor the node that it was installed for. */
function findVx({ VX_HOME, XDG_STATE_HOME }) {
  const home = VX_HOME || join(XDG_STATE_HOME || join(homedir(), ".local", "state"), "vx");
  const launcher = join(home, "bin", "vx");
  return existsSync(launcher) ? launcher : "vx";
}

export default function (pi) {
  let waiter;
  let retry;
  let pause = 1000;

  function listen(_event, context) {
    if (waiter || context.mode !== "tui" || process.env.VX_TASK) return;
    clearTimeout(retry);
    const child = spawn(findVx(process.env), ["sentinel", "await"], {
      cwd: context.cwd,
      env: { ...process.env, PI_SESSION_ID: context.sessionManager.getSessionId() },
      stdio: ["ignore", "ignore", "pipe"],
    });
    waiter = child;
    let text = "";
    child.stderr?.setEncoding("utf8").on("data", (chunk) => {
      text += chunk;
    });
    // A teammate without vx is not bothered.
    child.on("error", () => {});
    child.on("close", (code) => {
      if (waiter !== child) return;
      waiter = undefined;
      if (code === HAS_WAKE) {
        pause = 1000;
        // The next wait starts when this turn has settled, so that wakes which come meanwhile arrive together.
        pi.sendUserMessage(text.trim(), { deliverAs: "followUp" });
      } else if (code !== 0 && child.pid !== undefined) {
        retry = setTimeout(listen, pause, undefined, context).unref();
        pause = Math.min(pause * 4, LONGEST_PAUSE);
      }
    });
  }

  pi.on("session_start", listen);
  pi.on("agent_settled", listen);
  pi.on("session_shutdown", () => {
    clearTimeout(retry);
    waiter?.kill();
    waiter = undefined;
  });
}
