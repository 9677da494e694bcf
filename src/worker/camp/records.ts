import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { Log } from "../../base/log.ts";
import type { CampListing, CampRef } from "../../host/camps.ts";
import { CachedRecords } from "../../store/cached-records.ts";
import { fileStamp, listFolder, readOrEmpty } from "../../store/files.ts";
import type { Migrations } from "../../store/format.ts";
import { newId } from "../../store/id.ts";
import { firstPortFor, nextFreePort } from "./ports.ts";
import { gitFolder, replaceFile } from "./repository.ts";

const campRecordSchema = z.object({
  id: z.string(),
  project: z.string(),
  path: z.string(),
  port: z.number(),
  /** The task that has it. Null for a spare, and for a camp in which checks run. */
  holder: z.string().nullable(),
  branch: z.string().nullable(),
  /** Until it is ready, nothing in it is anyone's work. */
  isReady: z.boolean(),
  /** What was checked out. */
  commit: z.string().nullable(),
  /** A hash of the git settings and hooks that it was made with. */
  settings: z.string().nullable(),
  /** A hash of what its set-up depended on. */
  setup: z.string().nullable(),
  /** What set-up and hooks left that git does not ignore, each with its size and time. It is nobody's work. */
  setupFiles: z.record(z.string(), z.string()),
  /** The ignored files and folders that were there before any soldier, and that would otherwise look like work. */
  ignoredAtStart: z.array(z.string()),
  /** The checkout's files that were offered to it, and those of them that it ignores and so got. */
  offered: z.array(z.string()),
  copied: z.array(z.string()),
  /** The files that came with each copied folder, unless it is large. Any other file in it is new. */
  copiedFolders: z.record(z.string(), z.array(z.string())).default({}),
});
export type CampRecord = z.infer<typeof campRecordSchema>;

/** The part of a record that says which files are nobody's work. The camp's git folder has a copy of it. */
const startingFilesSchema = campRecordSchema.pick({
  setupFiles: true,
  ignoredAtStart: true,
  copied: true,
  copiedFolders: true,
});
const STARTING_FILES = "vx-starting-files.json";

const UNPREPARED = {
  branch: null,
  isReady: false,
  commit: null,
  settings: null,
  setup: null,
  setupFiles: {},
  ignoredAtStart: [],
  offered: [],
  copied: [],
  copiedFolders: {},
};

const format1 = z.looseObject({
  name: z.string(),
  holder: z.string().nullable(),
  state: z.string(),
  leavings: z.unknown(),
  installed: z.record(z.string(), z.string()),
});

const migrations: Migrations = {
  1(record) {
    const { name, holder, state, leavings, installed, ...rest } = format1.parse(record);
    return {
      ...UNPREPARED,
      ...rest,
      id: name,
      // Idle worktrees served earlier tasks, so none is a spare. Each holds itself until it has been cleared away.
      holder: holder ?? name,
      // Whatever is in an idle one that is "used" may go. A task's must never be made again over its files.
      isReady: state === "scrubbed" || state === "ready" || (state === "used" && holder !== null),
      setupFiles: leavings,
      ignoredAtStart: Object.keys(installed),
    };
  },
};

export function campsFolder(home: string, project: string): string {
  return join(home, "camps", project);
}

/** The worker's records of its camps. A camp has one object for as long as it exists, which `update` changes in place. */
export class CampRecords {
  readonly #home: string;
  readonly #log: Log;
  #loaded: CachedRecords<CampRecord> | undefined;

  constructor({ home, log }: { home: string; log: Log }) {
    this.#home = home;
    this.#log = log;
  }

  of(project: string): CampRecord[] {
    return this.#records.all().filter((record) => record.project === project);
  }

  exists(record: CampRecord): boolean {
    return this.#records.get(record.id) === record;
  }

  pathOf({ project, id }: Pick<CampRef, "project" | "id">): string {
    return join(campsFolder(this.#home, project), id);
  }

  /** The record of a task's camp, made again if it was lost. Undefined if the camp is gone, or is not that task's. */
  find(camp: CampRef): CampRecord | undefined {
    const record = this.#records.get(camp.id);
    if (record) return record.holder === camp.task ? record : undefined;
    return existsSync(this.pathOf(camp)) ? this.restore(camp) : undefined;
  }

  restore(camp: CampRef): CampRecord {
    const { id, project, port, task: holder, branch, baseCommit: commit } = camp;
    const path = this.pathOf(camp);
    const known = { id, project, path, port, holder, branch, commit, isReady: true };
    return this.#records.save({ ...UNPREPARED, ...readStartingFilesBackup(path), ...known });
  }

  add(project: string): CampRecord {
    const id = `camp-${newId(5)}`;
    const port = this.nextPort(firstPortFor(this.#home));
    return this.#records.save({ ...UNPREPARED, id, project, path: this.pathOf({ project, id }), port, holder: null });
  }

  update(record: CampRecord, change: Partial<CampRecord>): void {
    const next = { ...record, ...change };
    if (JSON.stringify(next) === JSON.stringify(record)) return;
    // A spare is compared with its record before each use, so a power cut may take that record's last change.
    this.#records.save(next, { syncFolder: next.holder !== null });
    this.#records.saveInMemory(Object.assign(record, change));
  }

  /** For a camp that is about to be made again from nothing. */
  reset(record: CampRecord): void {
    this.update(record, { ...UNPREPARED, branch: record.branch });
  }

  remove({ id }: CampRecord): void {
    this.#records.remove(id);
  }

  nextPort(from: number): number {
    return nextFreePort(from, new Set(this.#records.all().map(({ port }) => port)));
  }

  list(project: string): CampListing[] {
    const recorded = this.of(project).map(({ id, path, port, holder, branch, commit }) => {
      return { id, path, port, holder, branch, commit, isRecorded: true };
    });
    const unrecorded = listFolder(campsFolder(this.#home, project))
      .filter((id) => /^camp-\w+$/.test(id) && !this.#records.get(id))
      .map((id) => ({ id, path: this.pathOf({ project, id }) }))
      .map((place) => ({ ...place, port: 0, holder: null, branch: null, commit: null, isRecorded: false }));
    return [...recorded, ...unrecorded];
  }

  /** Read on first use, since most commands never reach a camp. */
  get #records(): CachedRecords<CampRecord> {
    this.#loaded ??= new CachedRecords(join(this.#home, "pool"), campRecordSchema, this.#log, { migrations });
    return this.#loaded;
  }
}

/** Without this, the loss of a record would make a copied `.env` pass for work, and it would be rescued. */
export function backUpStartingFiles({ path, setupFiles, ignoredAtStart, copied, copiedFolders }: CampRecord): void {
  const text = JSON.stringify({ setupFiles, ignoredAtStart, copied, copiedFolders });
  replaceFile(join(gitFolder(path), STARTING_FILES), text);
}

function readStartingFilesBackup(camp: string): Partial<CampRecord> {
  try {
    return startingFilesSchema.parse(JSON.parse(readOrEmpty(join(gitFolder(camp), STARTING_FILES))));
  } catch {
    // With no backup, doubt counts as work.
    return {};
  }
}

/** The dirty paths that are someone's work. What set-up left is not, unless it has changed since. */
export function withoutSetupFiles({ path: camp, setupFiles }: CampRecord, dirty: string[]): string[] {
  return dirty.filter((path) => !(path in setupFiles) || setupFiles[path] !== fileStamp(join(camp, path)));
}
