import { currentEnvironment, type Environment, pathVariables } from "../base/environment.ts";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import type { Commanders } from "../commander/commanders.ts";
import type { Configs } from "../config/configs.ts";
import type { Config } from "../config/schema.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { Projects } from "../project/projects.ts";
import type { Batch } from "./batch.ts";
import { WakeDelivery } from "./delivery.ts";
import { writeLauncher } from "./launcher.ts";
import { Notifier, type NotifyOptions } from "./notifier.ts";
import { Outbox } from "./outbox.ts";
import type { HeldWake, Wake } from "./wake.ts";

export type { HeldWake, Wake } from "./wake.ts";

export interface WakesDeps {
  home: string;
  log: Log;
  commanders: Commanders;
  projects: Projects;
  configs: Configs;
}

/** Whose wakes a `vx sentinel await` or `drain` takes: its commander's, or those of a project's plain terminals. */
export type Audience = { commander: string } | { projectId: string };

/** A drain does not wait for a harness that does not answer. */
const DRAIN_LIMIT = 5000;

/**
 * Delivers wakes. The owner of a subject keeps the wake that it owes in its own record, in the same write as the change
 * that caused it, and offers it here after that write and again at each start.
 */
export class Wakes {
  readonly changed = new Listeners();
  readonly #deps: WakesDeps;
  readonly #outbox: Outbox;
  readonly #notifier: Notifier;
  readonly #deliveries = new Map<string, WakeDelivery>();
  #isStarted = false;
  #lastHeld = "[]";

  constructor(deps: WakesDeps) {
    this.#deps = deps;
    this.#outbox = new Outbox(deps);
    this.#notifier = new Notifier(deps);
    // Wakes released from a gone commander's batch may now belong to its successor.
    this.#outbox.freed.add((wakes, from) => wakes.some((wake) => this.#addressee(wake) !== from) && this.#triggerAll());
  }

  /** Replaces the subject's wake; offering the same id again changes nothing. `delivered` must record that durably. */
  offer(wake: Wake, delivered: () => void): void {
    if (this.#outbox.offer(wake, delivered)) this.#triggerAll();
  }

  /** Drops the subject's wake. Also cancels it if it is waiting in the commander's queue. */
  withdraw(subject: string): void {
    if (this.#outbox.withdraw(subject)) this.#triggerAll();
  }

  /** Signals that a wake for this commander is likely soon. Its pane is checked now, so the wake is not delayed. */
  prefetchPresence(commander: string | null): void {
    if (commander !== null) this.#delivery(commander).prefetchPresence();
  }

  held(projectId?: string): HeldWake[] {
    return this.#outbox.wakes().flatMap((wake) => {
      const { text: _text, pathVariables: _pathVariables, ...about } = wake;
      if (wake.commander === null || (projectId !== undefined && wake.projectId !== projectId)) return [];
      const hold = this.#deliveries.get(this.#outbox.batchOf(wake)?.addressee ?? this.#addressee(wake))?.holdOf(wake);
      return hold ? { ...about, ...hold } : [];
    });
  }

  /**
   * Resolves to the next message for an `await` or a `drain`, or null. It counts as delivered once it is acknowledged.
   */
  async take(
    audience: Audience,
    waiter: { process: ProcessIdentity; blocks: boolean },
    signal: AbortSignal,
  ): Promise<{ id: string; text: string; wakes: Pick<Wake, "id" | "subject" | "headline" | "text">[] } | null> {
    if (!waiter.blocks) await this.#deps.commanders.settled();
    if (signal.aborted) return null;
    return new Promise((resolve) => {
      const end = (batch: Batch | null): void => {
        clearTimeout(limit);
        signal.removeEventListener("abort", cancel);
        const members = batch ? this.#outbox.members(batch) : [];
        const wakes = members.map(({ id, subject, headline, text }) => ({ id, subject, headline, text }));
        resolve(batch && { id: batch.id, text: batch.text, wakes });
      };
      const cancel = (): void => {
        withdraw();
        end(null);
      };
      const limit = waiter.blocks ? undefined : setTimeout(cancel, DRAIN_LIMIT);
      signal.addEventListener("abort", cancel);
      const withdraw = this.#delivery(addresseeOf(audience)).addWaiter({ ...waiter, respond: end });
    });
  }

  acknowledge(messageId: string): void {
    const batch = this.#outbox.batch(messageId);
    if (batch?.route.kind !== "await") return;
    this.#outbox.complete(batch);
    this.#triggerAll();
  }

  isListening(commander: string): boolean {
    return this.#deliveries.get(commander)?.isListenedTo ?? false;
  }

  /** Called once, after every owner has offered its wakes. */
  start(): void {
    const { commanders, home, log } = this.#deps;
    try {
      writeLauncher(home);
    } catch (error) {
      log.problem("Cannot write the launcher for hooks", error);
    }
    const inUse = this.#outbox
      .wakes()
      .flatMap(({ commander, projectId }) => (commander ? commanders.successors(commander, projectId) : []));
    commanders.prune(new Set(inUse.map(({ id }) => id)));
    commanders.changed.add(() => this.#triggerAll());
    this.#isStarted = true;
    this.#triggerAll();
  }

  close(): void {
    this.#isStarted = false;
    for (const delivery of this.#deliveries.values()) delivery.close();
  }

  /** Whether the sentinel must stay up. A gone commander's successor starts it by its first command. */
  get busy(): boolean {
    return this.#outbox.wakes().some((wake) => this.#deps.commanders.get(this.#addressee(wake))?.gone === null);
  }

  /** Triggers every delivery, in a microtask: wakes offered together then go together, and no caller is re-entered. */
  #triggerAll(): void {
    if (!this.#isStarted) return;
    queueMicrotask(() => {
      if (!this.#isStarted) return;
      for (const wake of this.#outbox.wakes()) this.#delivery(this.#addressee(wake));
      for (const { addressee } of this.#outbox.batches()) this.#delivery(addressee);
      for (const delivery of this.#deliveries.values()) delivery.trigger();
    });
  }

  #addressee({ commander, projectId }: Wake): string {
    if (commander === null) return addresseeOf({ projectId });
    return this.#deps.commanders.successors(commander, projectId).at(-1)?.id ?? commander;
  }

  #delivery(addressee: string): WakeDelivery {
    const outbox = this.#outbox;
    const delivery =
      this.#deliveries.get(addressee) ??
      new WakeDelivery(addressee, {
        outbox,
        commanders: this.#deps.commanders,
        log: this.#deps.log,
        unbatched: () => outbox.wakes().filter((wake) => this.#addressee(wake) === addressee && !outbox.batchOf(wake)),
        typeAfter: (wake) => this.#contextOf(wake)?.config.wake.typeAfter ?? 30_000,
        onStuck: (wakes) => this.#notify(wakes),
        onRoundEnd: () => this.#report(),
      });
    this.#deliveries.set(addressee, delivery);
    return delivery;
  }

  #notify(wakes: Wake[]): void {
    try {
      this.#notifier.notify(wakes, this.#outbox.wakes(), (wake): NotifyOptions | undefined => {
        const context = this.#contextOf(wake);
        return context?.config.notify ? { ...context, command: context.config.notify } : undefined;
      });
    } catch (error) {
      this.#deps.log.problem("Cannot notify the person", error);
    }
  }

  /** Undefined if the project has been forgotten. */
  #contextOf(wake: Wake): { config: Config; cwd: string; pathVariables: Environment } | undefined {
    const { commanders, projects, configs } = this.#deps;
    const own =
      commanders.get(this.#addressee(wake))?.pathVariables ?? wake.pathVariables ?? pathVariables(currentEnvironment());
    try {
      const project = projects.get(wake.projectId);
      return { config: configs.lastGood(project, own), cwd: project.root, pathVariables: own };
    } catch {
      return undefined;
    }
  }

  #report(): void {
    const held = JSON.stringify(this.held());
    if (held === this.#lastHeld) return;
    this.#lastHeld = held;
    this.changed.emit();
  }
}

function addresseeOf(audience: Audience): string {
  return "commander" in audience ? audience.commander : `project-${audience.projectId}`;
}
