import { createHash } from "node:crypto";
import { createServer } from "node:net";
import { VxError } from "../../base/error.ts";

const PORTS_PER_CAMP = 10;
/** Below the ports that Linux and macOS hand out by themselves. */
const FIRST_PORT = 20_000;
const MAX_CAMPS = 1200;

/** Two people on one machine start far apart. */
export function firstPortFor(home: string): number {
  return FIRST_PORT + (createHash("sha256").update(home).digest().readUInt16BE() % MAX_CAMPS) * PORTS_PER_CAMP;
}

/** The first block of ports from `from` on that no camp has. */
export function nextFreePort(from: number, taken: Set<number>): number {
  for (let step = 0; step < MAX_CAMPS; step++) {
    const port = FIRST_PORT + ((from - FIRST_PORT + step * PORTS_PER_CAMP) % (MAX_CAMPS * PORTS_PER_CAMP));
    if (!taken.has(port)) return port;
  }
  throw new VxError("too_many_camps", `There are ${MAX_CAMPS} camps already.`, {
    hint: "Land or strike finished tasks; `vx status --all` lists them.",
  });
}

/** Whether some other program listens on one of a block's ports. */
export async function isBlockBusy(first: number): Promise<boolean> {
  const ports = Array.from({ length: PORTS_PER_CAMP }, (_, index) => first + index);
  return (await Promise.all(ports.map(isBusy))).includes(true);
}

function isBusy(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once("error", () => resolve(true));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(false)));
  });
}
