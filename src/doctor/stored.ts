import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import type { Scope } from "../config/sources.ts";
import type { Checkout } from "../git/repository.ts";
import { isOrphan } from "../host/camps.ts";
import { unlessMissing } from "../store/files.ts";
import type { Migrations } from "../store/format.ts";
import { migrate } from "../store/format.ts";
import { DAMAGED_MARK } from "../store/records.ts";
import { taskMigrations } from "../task/migrations.ts";

// The sentinel may not be running, and its own classes repair and register as they read. These only look.

const projectSchema = z.object({ id: z.string(), gitDir: z.string(), trusted: z.boolean() });
const taskSchema = z.object({
  id: z.string(),
  projectId: z.string(),
  state: z.object({ status: z.string() }),
  origin: z.object({ commander: z.string().nullable() }),
  owedWake: z.object({}).nullable(),
});
const campSchema = z.object({ path: z.string(), holder: z.string().nullable() });

export type StoredProject = z.infer<typeof projectSchema>;
export type StoredTask = z.infer<typeof taskSchema>;

/** The record of a checkout. One that has moved is found as it is by the sentinel: by the id in its git folder. */
export function storedProject(home: string, { gitDir }: Checkout): StoredProject | undefined {
  const id = unlessMissing(() => readFileSync(join(gitDir, "vx-project"), "utf8"))?.trim();
  const project = readAll(join(home, "projects"), projectSchema).find((record) => record.id === id);
  const isCopy = project && project.gitDir !== gitDir && existsSync(join(project.gitDir, "vx-project"));
  return isCopy ? undefined : project;
}

/** The checkout, and whether its `.vx/` is honoured. */
export function scopeOf(home: string, checkout: Checkout | undefined): Scope {
  return checkout && { root: checkout.root, trusted: storedProject(home, checkout)?.trusted === true };
}

/** The tasks that are open, or still owe a wake. */
export function storedTasks(home: string): StoredTask[] {
  return readAll(join(home, "tasks"), taskSchema, taskMigrations);
}

export function isYolo(home: string, { id }: StoredProject): boolean {
  return existsSync(join(home, "yolo", `${id}.json`));
}

/** The project's camps that are neither spare nor a task's. */
export function orphanedCamps(home: string, project: StoredProject): string[] {
  // A task is stored before its camp is, so in this order a dispatch under way looks like no orphan.
  const paths = names(join(home, "camps", project.id)).map((name) => join(home, "camps", project.id, name));
  const records = readAll(join(home, "pool"), campSchema);
  const taskIds = storedTasks(home).map(({ id }) => id);
  return paths.filter((path) => {
    const record = records.find((each) => each.path === path);
    const camp = { id: basename(path), holder: record?.holder ?? null, isRecorded: record !== undefined };
    return (record || existsSync(join(path, ".git"))) && isOrphan(camp, taskIds);
  });
}

export function damagedRecords(home: string): string[] {
  return names(home)
    .filter((folder) => folder !== "camps" && folder !== "mirrors")
    .flatMap((folder) => names(join(home, folder)).map((name) => join(home, folder, name)))
    .filter((path) => path.includes(DAMAGED_MARK));
}

function readAll<Value>(folder: string, schema: z.ZodType<Value>, migrations: Migrations = {}): Value[] {
  return names(folder)
    .filter((name) => name.endsWith(".json"))
    .flatMap(
      (name) =>
        read(join(folder, name), schema, migrations) ?? read(join(folder, `${name}.spare`), schema, migrations) ?? [],
    );
}

function read<Value>(path: string, schema: z.ZodType<Value>, migrations: Migrations): Value | undefined {
  try {
    const { format, ...record } = JSON.parse(readFileSync(path, "utf8"));
    return schema.parse(migrate(record, format, migrations));
  } catch {
    // The sentinel sets a damaged record aside when it next reads it.
    return undefined;
  }
}

function names(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}
