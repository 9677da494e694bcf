// Runs an ACP agent, given as the arguments, and talks to it for the sentinel.
import { spawn } from "node:child_process";
import { constants } from "node:os";

const [program = "", ...args] = process.argv.slice(2);
const agent = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
agent.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
process.on("SIGTERM", () => agent.kill());

// Loaded while the agent starts.
const { bridge } = await import("./bridge.ts");
await bridge(agent);
