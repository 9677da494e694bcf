import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import { readBytes } from "../config/document.ts";
import { readBranch } from "../git/refs.ts";
import type { WorkerCalls as Calls, HostEvent } from "../host/host.ts";
import { fastForward, peekCampBranch, updateBase } from "./camp/branches.ts";
import { conditionOf, openCamp, requireCamp } from "./camp/condition.ts";
import { exportCommits } from "./camp/export.ts";
import { Inspector } from "./camp/inspector.ts";
import { Mirrors } from "./camp/mirrors.ts";
import { Pool } from "./camp/pool.ts";
import type { CampStorage } from "./camp/prepare.ts";
import { CampRecords, campsFolder, withoutSetupFiles } from "./camp/records.ts";
import { checkOutBranch, repairCamp } from "./camp/repair.ts";
import { commitUnsaved, findUnsaved, uncommittedPaths } from "./camp/unsaved.ts";
import { runChecks } from "./checks.ts";
import { Drivers } from "./drivers.ts";
import { uploadsFolder } from "./files.ts";
import { Soldiers, soldiersFolder } from "./soldiers.ts";
import { diskUse, Trash } from "./trash.ts";

/** vx's code on a host: the only code that touches a camp's files and processes. `WorkerCalls` describes each call. */
export class Worker implements Calls {
  readonly events = new Listeners<[event: HostEvent]>();
  readonly #home: string;
  readonly #storage: CampStorage;
  readonly #records: CampRecords;
  readonly #pool: Pool;
  readonly #inspector: Inspector;
  readonly #drivers: Drivers;
  readonly #soldiers: Soldiers;

  constructor({ home, log }: { home: string; log: Log }) {
    const base = { home, log };
    const records = new CampRecords(base);
    this.#home = home;
    this.#records = records;
    this.#storage = { records, mirrors: new Mirrors(base), trash: new Trash(base) };
    this.#pool = new Pool(this.#storage, log);
    this.#inspector = new Inspector(records);
    this.#drivers = new Drivers(base);
    this.#soldiers = new Soldiers({
      ...base,
      records,
      drivers: this.#drivers,
      inspector: this.#inspector,
      report: (report) => this.events.emit(report),
    });
    void this.#storage.trash.empty();
  }

  close(): Promise<void> {
    return this.#pool.stop();
  }

  openMirror: Calls["openMirror"] = (request) => this.#storage.mirrors.open(request);

  findMissingFiles: Calls["findMissingFiles"] = (request) => this.#storage.mirrors.findMissing(request);

  addToMirror: Calls["addToMirror"] = (request) => this.#storage.mirrors.add(request);

  createCamp: Calls["createCamp"] = ({ source, ...branch }, control = {}) =>
    this.#pool.withCamp(source, control, (record) => {
      // Held first, so that a crash leaves no spare that is on a task's branch.
      this.#records.update(record, { holder: branch.task, branch: branch.branch });
      checkOutBranch(record.path, branch, source.repositories[0].commit);
      return { id: record.id, path: record.path, port: record.port };
    });

  repairCamp: Calls["repairCamp"] = (request, control = {}) => repairCamp(this.#storage, request, control);

  prepareSpares: Calls["prepareSpares"] = ({ source, count, harness }) =>
    this.#pool.prepareSpares(source, count, async (directory) => {
      await (await this.#drivers.get(harness)).warm?.({ env: source.env, directory });
    });

  listCamps: Calls["listCamps"] = async ({ project }) => this.#records.list(project);

  measureCamps: Calls["measureCamps"] = async ({ project }) => ({
    bytes: this.#records.of(project).length > 0 ? await diskUse(campsFolder(this.#home, project)) : 0,
  });

  removeCamp: Calls["removeCamp"] = async ({ camp }) => {
    const record = this.#records.find(camp);
    if (record) this.#pool.remove(record);
  };

  clearProject: Calls["clearProject"] = async ({ project }) => {
    const { trash, mirrors } = this.#storage;
    await this.#pool.clear(project);
    if (this.#records.list(project).length === 0) {
      const folders = [mirrors.folderOf(project), uploadsFolder(this.#home, project), campsFolder(this.#home, project)];
      for (const folder of folders) trash.add(folder);
    }
    await trash.empty();
  };

  peekCamp: Calls["peekCamp"] = async ({ camp }) => {
    const record = this.#records.find(camp);
    const condition = conditionOf(record);
    if (!record || condition === "missing" || condition === "broken") return { condition, tip: null };
    const peeked = peekCampBranch(record.path, camp.branch);
    const tip = peeked ?? (await readBranch((await requireCamp(this.#records, camp)).git, camp.branch))?.tip;
    return { condition, tip: tip ?? null };
  };

  updateBase: Calls["updateBase"] = async ({ camp }) => {
    const opened = await requireCamp(this.#records, camp);
    // A worktree's base is the person's own.
    if (opened.isWorktree) return;
    await updateBase(opened, camp, () => this.#storage.mirrors.shallowOf({ project: camp.project, repository: "" }));
  };

  fastForward: Calls["fastForward"] = async ({ camp, commit }) =>
    fastForward(await requireCamp(this.#records, camp), camp, commit);

  inspectCamp: Calls["inspectCamp"] = ({ camp }) => this.#inspector.inspect(camp);

  diffCamp: Calls["diffCamp"] = ({ camp }) => this.#inspector.diff(camp);

  readCampFile: Calls["readCampFile"] = async ({ camp, path }) =>
    readBytes(join(this.#records.pathOf(camp), path))?.toString("base64") ?? null;

  writeCampFiles: Calls["writeCampFiles"] = async ({ camp, files }) => {
    const { record } = await requireCamp(this.#records, camp);
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(record.path, path)), { recursive: true });
      writeFileAtomic.sync(join(record.path, path), text);
    }
  };

  findUnsaved: Calls["findUnsaved"] = async ({ camp }) => {
    const opened = await openCamp(this.#records, camp);
    if (!opened) return null;
    const unsaved = await findUnsaved(opened.git, opened.record);
    return {
      commits: [...new Set([...(unsaved.head ? [unsaved.head] : []), ...unsaved.commits])],
      dirtyPaths: withoutSetupFiles(opened.record, uncommittedPaths(unsaved)),
      ignoredFiles: unsaved.ignored,
    };
  };

  commitUnsaved: Calls["commitUnsaved"] = async ({ camp, parents }) => {
    const { git, record } = await requireCamp(this.#records, camp);
    return commitUnsaved(await findUnsaved(git, record), parents, camp.task);
  };

  exportCommits: Calls["exportCommits"] = async (request) => {
    const { camp, repository } = request;
    const mirror = this.#storage.mirrors.pathOf({ project: camp.project, repository });
    return exportCommits((await requireCamp(this.#records, camp)).git, mirror, request);
  };

  runChecks: Calls["runChecks"] = (request, control = {}) =>
    runChecks({ pool: this.#pool, records: this.#records }, request, control);

  describeHarness: Calls["describeHarness"] = async ({ harness, policy }) => {
    const driver = await this.#drivers.get(harness);
    return { ...driver.capabilities, cannotEnforce: (policy && driver.cannotEnforce(policy)) ?? null };
  };

  listModels: Calls["listModels"] = async ({ harness, site: { env, directory }, fresh }) => {
    const driver = await this.#drivers.get(harness);
    // Another machine has no checkout whose settings could apply.
    const site = { env, directory: existsSync(directory) ? directory : this.#home };
    await driver.ready(site);
    return driver.models(site, { fresh });
  };

  watchSoldier: Calls["watchSoldier"] = ({ soldier, instructions }) => this.#soldiers.watch(soldier, instructions);

  promptSoldier: Calls["promptSoldier"] = ({ soldier, instructions, message }) =>
    this.#soldiers.prompt(soldier, instructions, message);

  answerSoldier: Calls["answerSoldier"] = async ({ soldier, askId, answer }) =>
    (await this.#soldiers.open(soldier)).answer(askId, answer);

  updateSoldier: Calls["updateSoldier"] = async ({ soldier }) => void (await this.#soldiers.open(soldier));

  releaseSoldier: Calls["releaseSoldier"] = ({ soldier }) => this.#soldiers.release(soldier);

  stopSoldier: Calls["stopSoldier"] = ({ soldier }) => this.#soldiers.stop(soldier);

  endSoldier: Calls["endSoldier"] = ({ soldier }) => this.#soldiers.end(soldier);

  forgetSoldier: Calls["forgetSoldier"] = ({ handle }) => this.#soldiers.forget(handle);

  readSoldierLog: Calls["readSoldierLog"] = async ({ soldier }) => (await this.#soldiers.open(soldier)).log();

  attachSoldier: Calls["attachSoldier"] = async ({ soldier }) => (await this.#soldiers.open(soldier)).attach();

  clearTask: Calls["clearTask"] = async ({ task }) => {
    for (const folder of [soldiersFolder(this.#home, task), uploadsFolder(this.#home, task)]) {
      await rm(folder, { recursive: true, force: true });
    }
  };
}
