import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { errorCode } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import { SerialQueues } from "../../base/queue.ts";
import { Git } from "../../git/git.ts";
import { lfsPath, lfsStore } from "../../git/lfs.ts";
import { listTreeObjects } from "../../git/pack.ts";
import { objectFormatOf } from "../../git/refs.ts";
import type { MirrorAddition, MirrorRef, MirrorRequest, MissingFiles } from "../../host/camps.ts";
import { linkOrCopy, listFolder, readOrEmpty } from "../../store/files.ts";
import { digestOf } from "../../store/id.ts";

/** The commits that the mirror holds with all their history, under a first line that says where that history ends. */
const TIPS = "vx-tips";
/** Where that history ends, as in git's own file `shallow`. */
const SHALLOW = "vx-shallow";
/** Besides the latest refs, so that a base that was moved back needs no transfer. */
const OLDER_TIPS = 100;
const MAX_PACKS = 50;

/**
 * One bare repository for each project and submodule, from which camps borrow objects. Nothing is ever pruned from one,
 * since a camp does not store an object that its mirror has, even as garbage.
 */
export class Mirrors {
  readonly #home: string;
  readonly #log: Log;
  readonly #queues = new SerialQueues();

  constructor({ home, log }: { home: string; log: Log }) {
    this.#home = home;
    this.#log = log;
  }

  folderOf(project: string): string {
    return join(this.#home, "mirrors", project);
  }

  pathOf({ project, repository }: Pick<MirrorRef, "project" | "repository">): string {
    return join(this.folderOf(project), repository ? `submodule-${digestOf(repository)}.git` : "project.git");
  }

  shallowOf(mirror: Pick<MirrorRef, "project" | "repository">): string {
    return readOrEmpty(join(this.pathOf(mirror), SHALLOW));
  }

  open(request: MirrorRequest): Promise<{ missing: string[]; known: string[] }> {
    const { tips, shallow, objects, relink } = request;
    const path = this.pathOf(request);
    return this.#queues.run(path, async () => {
      const isNew = !existsSync(join(path, TIPS));
      if (isNew) await this.#create(request);
      if (objects && (isNew || relink)) {
        await linkObjects(objects, join(path, "objects"));
        recordTips(path, { tips, shallow });
      }
      const known = readTips(path, shallow);
      const missing = tips.filter((tip) => !known.has(tip));
      return { missing, known: missing.length > 0 ? [...known] : [] };
    });
  }

  async findMissing(request: MirrorRef & { commit: string | null; lfs: string[] }): Promise<MissingFiles> {
    const store = lfsStore(this.pathOf(request));
    return {
      objects: request.commit ? (await listTreeObjects(this.#git(request), request.commit)).missing : [],
      lfs: request.lfs.filter((oid) => !existsSync(lfsPath(store, oid))),
    };
  }

  async add(request: MirrorRef & MirrorAddition): Promise<void> {
    const { pack, isPartial, history, lfs } = request;
    const path = this.pathOf(request);
    for (const file of lfs) await linkOrCopy(file.path, lfsPath(lfsStore(path), file.oid));
    if (!pack) return;
    await this.#queues.run(path, async () => {
      await this.#git(request)
        .run(["index-pack", "--stdin"], { inputFile: pack })
        .finally(() => rmSync(pack, { force: true }));
      if (isPartial) markPromised(path);
      if (history) recordTips(path, history);
    });
    if (listPacks(path).length > MAX_PACKS) this.#compact(request, isPartial);
  }

  /** Joins the small packs. Unlike `git gc` it drops nothing, and it leaves the large pack linked to the checkout's. */
  #compact(mirror: MirrorRef, isPartial: boolean): void {
    const path = this.pathOf(mirror);
    const repack = async (): Promise<void> => {
      if (listPacks(path).length <= MAX_PACKS) return;
      await this.#git(mirror).run(["repack", "-q", "-d", "-n", "--geometric=2", "--no-write-bitmap-index"]);
      if (isPartial) markPromised(path);
    };
    this.#queues.run(`repack ${path}`, repack).catch((error) => this.#log.problem("Could not repack a mirror", error));
  }

  async #create(request: MirrorRequest): Promise<void> {
    const path = this.pathOf(request);
    mkdirSync(path, { recursive: true, mode: 0o700 });
    const format = objectFormatOf(request.tips[0] ?? "");
    await this.#git(request).run(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`]);
    await this.#git(request).run(["config", "gc.pruneExpire", "never"]);
  }

  #git(mirror: MirrorRef): Git {
    return new Git(this.pathOf(mirror), mirror.env, { isBare: true });
  }
}

/** A history that has become deeper since is not known at all. */
function readTips(mirror: string, shallow: string): Set<string> {
  const [boundary, ...tips] = readOrEmpty(join(mirror, TIPS)).split("\n");
  return new Set(boundary === digestOf(shallow) ? tips : []);
}

function recordTips(mirror: string, { tips, shallow }: { tips: string[]; shallow: string }): void {
  const kept = [...new Set([...tips, ...readTips(mirror, shallow)])].slice(0, tips.length + OLDER_TIPS);
  if (shallow !== readOrEmpty(join(mirror, SHALLOW))) writeFileAtomic.sync(join(mirror, SHALLOW), shallow);
  writeFileAtomic.sync(join(mirror, TIPS), [digestOf(shallow), ...kept].join("\n"), { fsync: false });
}

function listPacks(mirror: string): string[] {
  const folder = join(mirror, "objects", "pack");
  return listFolder(folder).flatMap((name) => (name.endsWith(".pack") ? join(folder, name) : []));
}

/** Tells git that what these packs refer to and lack can be fetched, as in the partial clone that they came from. */
function markPromised(mirror: string): void {
  for (const pack of listPacks(mirror)) writeFileSync(pack.replace(/pack$/, "promisor"), "", { flag: "a" });
}

/** Links every object of a repository, and of those that it borrows from, into another's object folder. */
async function linkObjects(from: string, to: string): Promise<void> {
  try {
    // Loose objects go first: one that `git gc` packs meanwhile is then found in its pack.
    for (const folder of listFolder(from).filter((name) => /^[\da-f]{2}$/.test(name))) {
      await linkFiles(join(from, folder), join(to, folder), /^[\da-f]+$/);
    }
    // git takes a pack to exist once its index does.
    await linkFiles(join(from, "pack"), join(to, "pack"), /^[^.].*\.(pack|promisor|rev)$/);
    await linkFiles(join(from, "pack"), join(to, "pack"), /^[^.].*\.idx$/);
    const isWhole = (name: string): boolean => !/^[^.].*\.pack$/.test(name) || existsSync(join(to, "pack", name));
    if (!listFolder(join(from, "pack")).every(isWhole)) return linkObjects(from, to);
  } catch (error) {
    if (errorCode(error) === "ENOENT" && existsSync(to)) return linkObjects(from, to);
    throw error;
  }
  const alternates = readOrEmpty(join(from, "info", "alternates")).split("\n");
  for (const line of alternates.filter((each) => /^[^#]/.test(each))) await linkObjects(resolve(from, line), to);
}

async function linkFiles(from: string, to: string, pattern: RegExp): Promise<void> {
  const names = listFolder(from).filter((name) => pattern.test(name));
  await Promise.all(names.map((name) => linkOrCopy(join(from, name), join(to, name))));
}
