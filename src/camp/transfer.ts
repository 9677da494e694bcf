// Commits on their way between the person's repository and a host. They travel as packs, so neither end runs git in
// the other's repository.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { VxError } from "../base/error.ts";
import type { Git } from "../git/git.ts";
import { lfsPath, lfsStore, listLfsObjects } from "../git/lfs.ts";
import { areComplete, fetchTreeObjects, listTreeObjects, packCommits, packObjects, unpack } from "../git/pack.ts";
import { updateRefs } from "../git/refs.ts";
import { type Checkout, findCheckout } from "../git/repository.ts";
import { isRepository } from "../git/submodules.ts";
import type { CampRef, ExportedCommits, MirrorAddition, MirrorRef } from "../host/camps.ts";
import type { Host } from "../host/host.ts";
import { listFolder, readOrEmpty } from "../store/files.ts";
import { newId } from "../store/id.ts";
import { type Setting, settingValue } from "./settings.ts";

/** The person's repository, or one of its submodules. */
export interface LocalRepository {
  git: Git;
  checkout: Checkout;
  mirror: MirrorRef;
  settings: Setting[];
}

const REMEMBERED = 256;

export class Transfers {
  readonly #host: Host;
  readonly #folder: string;
  /** The commits whose files a mirror was given lately, since listing those takes long in a large repository. */
  readonly #haveFiles = new Set<string>();

  constructor({ home, host }: { home: string; host: Host }) {
    this.#host = host;
    this.#folder = join(home, "transfers");
    for (const name of listFolder(this.#folder)) rmSync(join(this.#folder, name), { force: true });
  }

  /**
   * Gives the mirror all the history of `tips`, and the files for a checkout of `commit`. With `everything` it also gets
   * what no commit holds, such as staged files. Returns where that history ends, in a shallow clone.
   */
  async send(
    repository: LocalRepository,
    commit: string,
    others: string[],
    { everything = false } = {},
  ): Promise<string> {
    const { git, checkout, mirror } = repository;
    const tips = [...new Set([commit, ...others])];
    const shallow = readOrEmpty(join(checkout.commonDir, "shallow"));
    const objects = this.#host.sharesFiles ? join(checkout.commonDir, "objects") : null;
    const { missing, known } = await this.#host.openMirror({ ...mirror, tips, shallow, objects, relink: everything });
    if (missing.length > 0) {
      await this.#sendPack(repository, (file) => packCommits(git, missing, known, file), { tips, shallow });
    }
    const key = JSON.stringify([mirror.project, mirror.repository, commit]);
    if (everything || !this.#haveFiles.has(key)) await this.#sendFiles(repository, commit, everything);
    if (this.#haveFiles.size >= REMEMBERED) this.#haveFiles.clear();
    this.#haveFiles.add(key);
    return shallow;
  }

  forget(): void {
    this.#haveFiles.clear();
  }

  /**
   * Brings commits of a camp into the person's repository, or into their copy of a submodule, and returns git there.
   * `known` are commits that should be there already. The caller must then hold what it needs by a ref.
   */
  async fetch(top: Git, camp: CampRef, repository: string, commits: string[], known: string[]): Promise<Git> {
    const path = join(top.directory, repository);
    // Work in a submodule that the person has since removed must still be kept somewhere.
    const git = repository && isRepository(path) ? top.at(path) : top;
    const isKnown = commits.every((commit) => known.includes(commit));
    if (isKnown && (await areComplete(git, commits))) return git;
    // If the person has pruned what the camp started from, the first pack is not enough.
    for (const had of [known, null]) {
      const exported = await this.#host.exportCommits({ camp, repository, commits, known: had });
      await this.#receive(git, exported);
      if (!(await areComplete(git, commits))) continue;
      for (const inner of exported.submodules) {
        const home = await this.fetch(top, camp, inner.repository, [inner.commit], []);
        // A commit that points at a submodule's does not keep that from being pruned.
        await updateRefs(home, [{ ref: `refs/vx/kept/${inner.commit}`, to: inner.commit }]);
      }
      return git;
    }
    throw new VxError("fetch_failed", `The commits of task ${camp.task} did not arrive whole in ${git.directory}.`, {
      hint: "They are safe in its camp. Run `git fsck` in both places to see what is missing.",
    });
  }

  async #receive(git: Git, { pack, lfs }: ExportedCommits): Promise<void> {
    const commonDir = findCheckout(git.directory)?.commonDir ?? git.directory;
    const store = lfs.length > 0 ? lfsStore(commonDir, await git.ask(["config", "--get", "lfs.storage"])) : "";
    for (const { oid, path } of lfs) {
      if (!existsSync(lfsPath(store, oid))) await this.#host.download(path, lfsPath(store, oid));
    }
    await this.#withFile(async (file) => {
      await this.#host.download(pack, file);
      await unpack(git, file);
    });
  }

  /** A partial clone and Git LFS fetch files on demand. A camp must not need the network for those that are here. */
  async #sendFiles(repository: LocalRepository, commit: string, everything: boolean): Promise<void> {
    const { git, checkout, mirror, settings } = repository;
    if (isPartial(settings)) await this.#sendObjects(repository, commit);
    const store = lfsStore(checkout.commonDir, settingValue(settings, "lfs.storage"));
    if (listFolder(store).length === 0) return;
    const oids = everything ? listLfsObjects(store) : await listLfsFiles(git, commit);
    const here = oids.filter((oid) => existsSync(lfsPath(store, oid)));
    const missing = await this.#host.findMissingFiles({ ...mirror, commit: null, lfs: here });
    const paths = await this.#host.upload(
      mirror.project,
      missing.lfs.map((oid) => lfsPath(store, oid)),
    );
    const lfs = missing.lfs.map((oid, index) => ({ oid, path: paths[index] ?? "" }));
    await this.#host.addToMirror({ ...mirror, pack: null, isPartial: false, history: null, lfs });
  }

  async #sendObjects(repository: LocalRepository, commit: string): Promise<void> {
    const { git, mirror, settings } = repository;
    const findMissing = async (): Promise<string[]> =>
      (await this.#host.findMissingFiles({ ...mirror, commit, lfs: [] })).objects;
    const missing = await findMissing();
    if (missing.length === 0) return;
    // Only the person's repository has all their logins, and what it fetches serves every later camp.
    if (settingValue(settings, "core.sparsecheckout") !== "true") await fetchTreeObjects(git, commit);
    const present = new Set((await listTreeObjects(git, commit)).present);
    // The mirror cannot tell what lies below a tree that it lacks, so each round reaches one level further.
    for (let objects = missing.filter((id) => present.delete(id)); objects.length > 0; ) {
      await this.#sendPack(repository, (file) => packObjects(git, objects, file), null);
      objects = (await findMissing()).filter((id) => present.delete(id));
    }
  }

  #sendPack(
    { mirror, settings }: LocalRepository,
    write: (file: string) => Promise<void>,
    history: MirrorAddition["history"],
  ): Promise<void> {
    return this.#withFile(async (file) => {
      await write(file);
      const [pack = ""] = await this.#host.upload(mirror.project, [file]);
      await this.#host.addToMirror({ ...mirror, pack, isPartial: isPartial(settings), history, lfs: [] });
    });
  }

  async #withFile(use: (file: string) => Promise<void>): Promise<void> {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const file = join(this.#folder, `${newId()}.pack`);
    await use(file).finally(() => rmSync(file, { force: true }));
  }
}

function isPartial(settings: Setting[]): boolean {
  return settings.some(([key]) => /^(remote\..+\.promisor|extensions\.partialclone)$/.test(key));
}

/** Without git-lfs this finds none, and the camp's checkout then says what is missing. */
async function listLfsFiles(git: Git, commit: string): Promise<string[]> {
  const { stdout } = await git.attempt(["lfs", "ls-files", "--long", commit]);
  return [...new Set(stdout.match(/^[\da-f]{64}/gm))];
}
