import { Listeners } from "../base/listeners.ts";
import type { Origin } from "../project/environments.ts";
import type { CachedRecords } from "../store/cached-records.ts";
import type { Records } from "../store/records.ts";
import type { WakeDelivered, WakeOwner } from "../wake/owed-wake.ts";
import type { Wakes } from "../wake/wakes.ts";

export type Stored = WakeOwner & { projectId: string; origin: Origin; createdAt: number };

/**
 * The records of one state machine, which change only by its events. Open records are in memory; a finished one moves
 * to an archive and is read on demand. Each write is followed by an offer of the wake that the record owes.
 */
export abstract class StateStore<Value extends Stored, Event> {
  readonly changed = new Listeners<[value: Value, before: Value | undefined]>();
  readonly #open: CachedRecords<Value>;
  readonly #wakes: Wakes;

  constructor(open: CachedRecords<Value>, wakes: Wakes) {
    this.#open = open;
    this.#wakes = wakes;
  }

  /** It returns the same object if the event changes nothing. */
  protected abstract transition(value: Value, event: Event | WakeDelivered): Value;
  /** Whether nothing is left to do for the record but to deliver its wake. */
  protected abstract isFinished(value: Value): boolean;
  protected abstract archiveOf(value: Value): Records<Value>;
  protected abstract readArchived(id: string): Value | undefined;
  protected abstract notFound(id: string): Error;

  /** The records that are not archived, oldest first. */
  working(): Value[] {
    return this.#open.all().sort((a, b) => a.createdAt - b.createdAt);
  }

  isWorking(id: string): boolean {
    return this.#open.get(id) !== undefined;
  }

  find(id: string): Value | undefined {
    return this.#open.get(id) ?? this.readArchived(id);
  }

  get(id: string): Value {
    const value = this.find(id);
    if (value) return value;
    throw this.notFound(id);
  }

  add(value: Value): void {
    this.#save(value, undefined);
  }

  /** Applies events, and stores the result in one write. */
  apply(id: string, ...events: (Event | WakeDelivered)[]): Value {
    const before = this.get(id);
    const value = events.reduce((next: Value, event) => this.transition(next, event), before);
    if (value !== before) this.#save(value, before);
    return value;
  }

  /** For an event that would come again after a crash, and so can wait for the next write. It must owe no wake. */
  applyInMemory(id: string, event: Event): void {
    const before = this.#open.get(id);
    if (!before) return;
    const value = this.transition(before, event);
    if (value === before) return;
    this.#open.saveInMemory(value);
    this.changed.emit(value, before);
  }

  remove(id: string): void {
    this.#open.remove(id);
    this.#wakes.withdraw(id);
  }

  damaged(): string[] {
    return this.#open.damaged();
  }

  /** Called at each start, since wakes are offered in memory only. */
  offerWakes(): void {
    for (const value of this.working()) this.#offerWake(value);
  }

  #save(value: Value, before: Value | undefined): void {
    if (this.isFinished(value) && !value.owedWake) {
      this.archiveOf(value).write(value.id, value);
      this.#open.remove(value.id);
    } else this.#open.save(value);
    if (value.owedWake?.id !== before?.owedWake?.id) this.#offerWake(value);
    this.changed.emit(value, before);
  }

  #offerWake({ id, owedWake, projectId, origin: { commander, pathVariables } }: Value): void {
    if (!owedWake) this.#wakes.withdraw(id);
    else {
      const delivered = (): void => void this.apply(id, { type: "wake_delivered", wake: owedWake.id });
      this.#wakes.offer({ ...owedWake, subject: id, projectId, commander, pathVariables }, delivered);
    }
  }
}
