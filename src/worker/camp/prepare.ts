import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { VxError } from "../../base/error.ts";
import { count, listSome } from "../../base/text.ts";
import { Git } from "../../git/git.ts";
import { readStatus } from "../../git/status.ts";
import type { CampSource, FileCopy } from "../../host/camps.ts";
import { fileStamp } from "../../store/files.ts";
import { digestOf } from "../../store/id.ts";
import type { Trash } from "../trash.ts";
import { copyInto, ignoredIn, restoreHookLinks } from "./copy.ts";
import { findIgnoredWork, listCopiedFolders } from "./ignored.ts";
import type { Mirrors } from "./mirrors.ts";
import { isBlockBusy } from "./ports.ts";
import { backUpStartingFiles, type CampRecord, type CampRecords } from "./records.ts";
import { addInfoLines, createRepository, isCampRepository, literalPattern, writeRefs } from "./repository.ts";
import { type PrepareOptions, runSetup, setupFingerprint } from "./setup.ts";

/** What the worker's parts share. */
export interface CampStorage {
  records: CampRecords;
  mirrors: Mirrors;
  trash: Trash;
}

const MAX_SETUP_FILES = 1000;
const PORT_TRIES = 20;

/**
 * Brings a new camp, or a spare, to the source's commit with HEAD detached, and sets it up. For a spare that is up to
 * date it starts no process. The caller has the camp to itself.
 */
export async function prepareCamp(
  storage: CampStorage,
  record: CampRecord,
  source: CampSource,
  options: PrepareOptions,
): Promise<void> {
  const { records } = storage;
  const [repository] = source.repositories;
  const { commit } = repository;
  const git = new Git(record.path, source.env, options);
  const settings = settingsDigest(source);
  const isUsable = record.isReady && record.settings === settings && isCampRepository(record.path);
  const isCurrent = isUsable && record.commit === commit;
  // A checkout would undo what set-up changed in tracked files, and would leave submodules behind.
  const canMove = isUsable && Object.keys(record.setupFiles).length === 0 && source.repositories.length === 1;
  if (isCurrent || canMove) {
    writeRefs(record.path, repository);
    if (!isCurrent) {
      records.update(record, { isReady: false });
      await git.run(["checkout", "--quiet", "--force", "--detach", commit]);
    }
  } else await checkOutAfresh(storage, record, source, git, options);

  const copies = await copyFiles(storage, record, source, git, isCurrent, options);
  const setup = await setupFingerprint(git, source, copies);
  const needsSetup = setup !== null && setup !== record.setup;
  if (isCurrent && !needsSetup) return backUpStartingFiles(record);
  records.update(record, { isReady: false });
  if (!isCurrent) {
    restoreHookLinks(record.path, repository.gitFiles);
    await runPostCheckoutHook(git, commit);
  }
  if (needsSetup) await runSetup(record, source, options);
  records.update(record, { isReady: true, commit, settings, setup, ...(await readStartingFiles(git, record)) });
  backUpStartingFiles(record);
}

/** Branches' settings change often and matter little, so they do not make a spare stale. */
function settingsDigest({ repositories }: CampSource): string {
  return digestOf(
    repositories.map(({ path, settings, gitFiles }) => [
      path,
      settings.filter(([key]) => !key.startsWith("branch.")),
      gitFiles.map(({ from, to }) => [to, fileStamp(from)]),
    ]),
  );
}

async function checkOutAfresh(
  { records, mirrors, trash }: CampStorage,
  record: CampRecord,
  { project, repositories }: CampSource,
  git: Git,
  { signal, progress }: PrepareOptions,
): Promise<void> {
  signal?.throwIfAborted();
  progress?.("Checking out the camp");
  records.reset(record);
  if (existsSync(record.path)) trash.add(record.path);
  mkdirSync(dirname(record.path), { recursive: true, mode: 0o700 });
  // A task's camp that is made again keeps the ports that its soldier knows.
  for (let tries = 0; !record.holder && tries < PORT_TRIES && (await isBlockBusy(record.port)); tries++) {
    records.update(record, { port: records.nextPort(record.port) });
  }
  for (const source of repositories) {
    const inner = git.at(join(record.path, source.path));
    // A sparse checkout has no folder for a submodule outside it.
    if (source.path && !existsSync(inner.directory)) continue;
    await createRepository(inner, mirrors.pathOf({ project, repository: source.path }), source);
    await inner.run(["-c", "checkout.workers=0", "reset", "--quiet", "--hard"]);
  }
}

async function copyFiles(
  { records }: CampStorage,
  record: CampRecord,
  { copies, requested, excluded }: CampSource,
  git: Git,
  isCurrent: boolean,
  { progress }: PrepareOptions,
): Promise<FileCopy[]> {
  const offered = copies.map(({ to }) => to);
  addInfoLines(record.path, "exclude", excluded.map(literalPattern));
  const isKnown = isCurrent && digestOf(offered) === digestOf(record.offered);
  const copied = isKnown ? record.copied : await ignoredIn(git, offered);
  const refused = requested.filter((entry) => !copied.includes(entry));
  if (refused.length > 0) progress?.(`Not copied, as git does not ignore it: ${listSome(refused)}`);
  const files = copies.filter(({ to }) => copied.includes(to));
  await copyInto(git, files, record.copied);
  // They are often secrets, which must stay ignored whatever a soldier does to `.gitignore`.
  addInfoLines(record.path, "exclude", copied.filter((entry) => requested.includes(entry)).map(literalPattern));
  records.update(record, { offered, copied, copiedFolders: listCopiedFolders(record.path, copied) });
  return files;
}

/** As `git clone` and `git worktree add` would, since people set new checkouts up with it. */
async function runPostCheckoutHook(git: Git, commit: string): Promise<void> {
  const none = "0".repeat(commit.length);
  await git.run(["hook", "run", "--ignore-missing", "post-checkout", "--", none, commit, "1"], { hooks: true });
}

/** What is in the camp before any soldier, so that it is not taken for a soldier's work. */
async function readStartingFiles(
  git: Git,
  record: CampRecord,
): Promise<Pick<CampRecord, "setupFiles" | "ignoredAtStart">> {
  const { dirty, ignored, misreported } = await readStatus(git, { withIgnored: true });
  if (dirty.length > MAX_SETUP_FILES) {
    const message = `The camp's set-up left ${count(dirty.length, "file")} that git does not ignore: ${listSome(dirty)}.`;
    throw new VxError("setup_failed", message, { hint: "Add them to .gitignore and commit it, then try again." });
  }
  // Otherwise the soldier's `git rebase` would refuse to start, and its `git add -A` would rewrite their line ends.
  const attributes = misreported.map((path) => `${literalPattern(path)} text=auto`);
  addInfoLines(record.path, "attributes", attributes);
  const { files, repositories } = findIgnoredWork({ ...record, ignoredAtStart: [] }, ignored);
  return {
    setupFiles: Object.fromEntries(dirty.map((path) => [path, fileStamp(join(record.path, path))])),
    ignoredAtStart: [...files, ...repositories],
  };
}
