import { join } from "node:path";
import { z } from "zod";
import { Listeners } from "../../base/listeners.ts";
import type { Log } from "../../base/log.ts";
import { descriptionSchema, pullRequestSchema } from "../../github/repository.ts";
import { originSchema } from "../../project/environments.ts";
import { CachedRecords } from "../../store/cached-records.ts";
import type { Migrations } from "../../store/format.ts";
import { problemSchema } from "../../task/delivery.ts";
import { feedbackRepair } from "../repair.ts";
import { reviewSchema } from "./review.ts";

const shipmentSchema = z.object({
  /** Of the mission or the campaign. */
  id: z.string(),
  projectId: z.string(),
  /** Who last ran `vx ship`. Their environment pushes and talks to GitHub. */
  origin: originSchema,
  commander: z.object({ id: z.string(), harness: z.string() }).nullable(),
  /** A run that is under way, which a restart takes up again. */
  run: z
    .object({
      fix: z.boolean(),
      /** The heads that went back to the soldier in this run. */
      sentBack: z.array(z.string()),
      /** What the soldier has yet to be sent back for. */
      repair: z.object({ problem: problemSchema, text: z.string() }).nullable(),
      reviewer: z.object({ id: z.string(), head: z.string() }).nullable(),
    })
    .nullable(),
  /** The head that passed the checks and the review. */
  approved: z.object({ head: z.string(), checks: z.array(z.string()), review: reviewSchema }).nullable(),
  /** vx's own last push: the only tip that it may replace by force. */
  pushed: z.object({ remote: z.string(), branch: z.string(), head: z.string(), at: z.number().default(0) }).nullable(),
  pull: pullRequestSchema.nullable(),
  /** What vx last wrote for the pull request, to tell a person's edits by. */
  described: descriptionSchema.optional(),
  /** What has been dealt with: comments by id, and trouble as `kind:head`. */
  handled: z.array(z.string()),
  commentsReadAt: z.string().nullable(),
  /** How often feedback has gone back to the soldier since someone last ran `vx ship`. */
  repairs: z.number(),
});
export type Shipment = z.infer<typeof shipmentSchema>;

const format1 = z.looseObject({ run: z.looseObject({ feedback: z.string().nullable() }).nullable() });

const migrations: Migrations = {
  1(record) {
    const { run, ...rest } = format1.parse(record);
    const repair = run?.feedback ? { ...feedbackRepair(""), text: run.feedback } : null;
    return { ...rest, run: run && { ...run, repair } };
  },
};

export class Shipments {
  readonly changed = new Listeners();
  readonly #known: CachedRecords<Shipment>;

  constructor({ home, log }: { home: string; log: Log }) {
    this.#known = new CachedRecords(join(home, "shipments"), shipmentSchema, log, { spare: true, migrations });
  }

  all(): Shipment[] {
    return this.#known.all();
  }

  find(id: string): Shipment | undefined {
    return this.#known.get(id);
  }

  get(id: string): Shipment {
    const shipment = this.find(id);
    if (!shipment) throw new Error(`${id} is no longer being shipped.`);
    return shipment;
  }

  save(shipment: Shipment): Shipment {
    this.#known.save(shipment);
    this.changed.emit();
    return shipment;
  }

  update(id: string, change: Partial<Shipment>): Shipment {
    return this.save({ ...this.get(id), ...change });
  }

  updateRun(id: string, change: Partial<NonNullable<Shipment["run"]>>): void {
    const { run } = this.get(id);
    if (run) this.update(id, { run: { ...run, ...change } });
  }

  remove(id: string): void {
    this.#known.remove(id);
    this.changed.emit();
  }
}
