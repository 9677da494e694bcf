import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { z } from "zod";
import { VxError } from "../base/error.ts";
import type { Log } from "../base/log.ts";
import type { Projects } from "../project/projects.ts";
import { unlessMissing } from "../store/files.ts";
import { newId } from "../store/id.ts";
import { Records } from "../store/records.ts";

const slotSchema = z.object({
  name: z.string(),
  project: z.string(),
  path: z.string(),
  port: z.number(),
  /** The task that has it. */
  holder: z.string().nullable(),
  /**
   * `unmade`: its worktree may be half made. `used`: whatever is in it may go. `scrubbed`: nothing of its last user is
   * left. `ready`: it is set up too. In the last two, any change is someone's work.
   */
  state: z.enum(["unmade", "used", "scrubbed", "ready"]),
  /** Where HEAD was left. */
  commit: z.string().nullable(),
  /** What the set-up that last succeeded here depended on. */
  setup: z.string().nullable(),
  /** What set-up and hooks left that git does not ignore, each with its size and time. It is nobody's work. */
  leavings: z.record(z.string(), z.string()),
  /** The ignored files and folders that were here after set-up, each with a stamp. */
  installed: z.record(z.string(), z.string()),
  /** The stamp of the worktree's own git settings. */
  settings: z.string().default("gone"),
  copied: z.array(z.string()),
  struckAt: z.number(),
});

/** One worktree of the pool, which serves one task after another. */
export type Slot = z.infer<typeof slotSchema>;

const PORTS_PER_CAMP = 10;
/** Below the ports that Linux and macOS hand out by themselves. */
const FIRST_PORT = 20_000;
const PORT_BLOCKS = 1200;

/** The pool's records. A slot is one object for as long as it exists, and `update` changes it in place. */
export class Slots {
  readonly #records: Records<Slot>;
  readonly #deps: { projects: Projects };
  readonly #firstBlock: number;
  #loaded: Map<string, Slot> | undefined;
  #interrupted: Slot[] = [];

  constructor(deps: { home: string; log: Log; projects: Projects }) {
    const { home, log } = deps;
    this.#records = new Records(join(home, "pool"), slotSchema, log);
    this.#deps = deps;
    // Two people on one machine start far apart.
    this.#firstBlock = createHash("sha256").update(home).digest().readUInt16BE() % PORT_BLOCKS;
  }

  of(projectId: string): Slot[] {
    return [...this.#all.values()].filter((slot) => slot.project === projectId);
  }

  /** The idle slots that an earlier sentinel was working on when it ended. Each is handed out once. */
  takeInterrupted(projectId: string): Slot[] {
    const slots = this.of(projectId).filter((slot) => this.#interrupted.includes(slot));
    this.#interrupted = this.#interrupted.filter((slot) => !slots.includes(slot));
    return slots;
  }

  at(path: string): Slot | undefined {
    return this.#all.get(path);
  }

  /** A new slot. With `known`, it stands for a camp that exists although its record was lost. */
  add(project: string, holder: string | null, known: Partial<Slot> = {}): Slot {
    const name = `camp-${newId(5)}`;
    const slot: Slot = {
      name,
      project,
      path: join(this.#deps.projects.campsDirectory(project), name),
      port: this.#nextPort(this.#firstBlock),
      holder,
      state: "unmade",
      commit: null,
      setup: null,
      leavings: {},
      installed: {},
      settings: "gone",
      copied: [],
      struckAt: 0,
      ...known,
    };
    this.#records.write(slot.name, slot);
    this.#all.set(slot.path, slot);
    return slot;
  }

  update(slot: Slot, change: Partial<Slot>): void {
    const next = { ...slot, ...change };
    if (JSON.stringify(next) === JSON.stringify(slot)) return;
    // An idle camp is compared with its record before each use, so a power cut may take that record's last change.
    this.#records.write(slot.name, next, { syncFolder: slot.holder !== null || next.holder !== null });
    Object.assign(slot, change);
  }

  remove(slot: Slot): void {
    this.#records.remove(slot.name);
    this.#all.delete(slot.path);
  }

  /** Moves a new slot off ports on which some other program listens. */
  async avoidBusyPorts(slot: Slot): Promise<void> {
    for (let tries = 0; tries < 20; tries++) {
      const busy = await Promise.all(Array.from({ length: PORTS_PER_CAMP }, (_, index) => isBusy(slot.port + index)));
      if (!busy.includes(true)) return;
      this.update(slot, { port: this.#nextPort((slot.port - FIRST_PORT) / PORTS_PER_CAMP) });
    }
  }

  #nextPort(fromBlock: number): number {
    const taken = new Set([...this.#all.values()].map((slot) => slot.port));
    for (let step = 0; step < PORT_BLOCKS; step++) {
      const port = FIRST_PORT + ((fromBlock + step) % PORT_BLOCKS) * PORTS_PER_CAMP;
      if (!taken.has(port)) return port;
    }
    throw new VxError("too_many_camps", `There are ${PORT_BLOCKS} camps already.`, {
      hint: "Land or strike finished tasks; `vx status --all` lists them.",
    });
  }

  get #all(): Map<string, Slot> {
    if (!this.#loaded) {
      const slots = this.#records.readAll();
      this.#loaded = new Map(slots.map((slot) => [slot.path, slot]));
      this.#interrupted = slots.filter((slot) => slot.holder === null && !isClean(slot));
    }
    return this.#loaded;
  }
}

export function isClean({ state }: Slot): boolean {
  return state === "scrubbed" || state === "ready";
}

/** Changes whenever the file does. */
export function fileStamp(path: string): string {
  const stat = unlessMissing(() => lstatSync(path));
  return stat ? `${stat.size}-${stat.mtimeMs}` : "gone";
}

/** The dirty paths that are someone's work, which what set-up left is not, unless it has changed since. */
export function withoutLeavings(slot: Slot | undefined, dirty: string[]): string[] {
  if (!slot) return dirty;
  return dirty.filter((path) => !(path in slot.leavings) || slot.leavings[path] !== fileStamp(join(slot.path, path)));
}

function isBusy(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once("error", () => resolve(true));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(false)));
  });
}
