// A camp's git folder. Refs are written as files, which is safe in a repository that nobody else has yet, and takes no
// process on the way to a soldier's start.
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Git } from "../../git/git.ts";
import { branchRef, objectFormatOf } from "../../git/refs.ts";
import { readGitDir } from "../../git/repository.ts";
import type { RepositorySource } from "../../host/camps.ts";
import { readOrEmpty, unlessMissing } from "../../store/files.ts";
import { copyGitFiles } from "./copy.ts";

/** The commits that the repository was given, as opposed to those made in it. It also marks one that vx made. */
const GIVEN = "vx-given";

export function gitFolder(root: string): string {
  return join(root, ".git");
}

export function isCampRepository(root: string): boolean {
  return [GIVEN, "HEAD"].every((name) => existsSync(join(gitFolder(root), name)));
}

/** With `submodule.recurse`, a checkout or reset moves a submodule's git folder into that of the repository around it. */
export function findGitFolder(root: string): string {
  return readGitDir(root) ?? gitFolder(root);
}

/** Whether vx made this repository inside a camp, as it does for the checkout's submodules. */
export function isGivenRepository(root: string): boolean {
  return existsSync(join(findGitFolder(root), GIVEN));
}

/** Makes a repository with HEAD detached at the source's commit. It writes no index and no working file. */
export async function createRepository(git: Git, mirror: string, source: RepositorySource): Promise<void> {
  const folder = gitFolder(git.directory);
  mkdirSync(git.directory, { recursive: true });
  await git.run(["init", "--quiet", "--template=", `--object-format=${objectFormatOf(source.commit)}`], {
    env: { GIT_DEFAULT_REF_FORMAT: "files" },
  });
  for (const name of ["hooks", "info"]) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, "objects", "info", "alternates"), `${join(mirror, "objects")}\n`);
  appendFileSync(join(folder, "config"), source.settings.map(formatSetting).join(""));
  await copyGitFiles(folder, source.gitFiles);
  writeFileSync(join(folder, "HEAD"), `${source.commit}\n`);
  writeRefs(git.directory, source);
}

/** Gives a repository that no soldier has used the checkout's branches and tags as they are now. */
export function writeRefs(root: string, { refs, shallow, commit }: RepositorySource): void {
  const folder = gitFolder(root);
  const packed = refs.flatMap(({ name, id, target }) => (target ? [] : `${id} ${name}\n`));
  replaceFile(join(folder, "packed-refs"), packed.join(""));
  for (const { name, target } of refs) if (target) replaceFile(join(folder, name), `ref: ${target}\n`);
  if (shallow) replaceFile(join(folder, "shallow"), shallow);
  else rmSync(join(folder, "shallow"), { force: true });
  replaceFile(join(folder, GIVEN), [...new Set([commit, ...refs.map(({ id }) => id)])].map((id) => `${id}\n`).join(""));
}

export function writeBranch(root: string, branch: string, commit: string): void {
  replaceFile(join(gitFolder(root), branchRef(branch)), `${commit}\n`);
}

/** HEAD must be at the branch's commit already, since neither the index nor a file changes. */
export function attachHead(root: string, branch: string): void {
  replaceFile(join(gitFolder(root), "HEAD"), `ref: ${branchRef(branch)}\n`);
}

export function givenCommits(root: string): string[] {
  return readOrEmpty(join(findGitFolder(root), GIVEN))
    .split("\n")
    .filter(Boolean);
}

export function addGivenCommit(root: string, commit: string): void {
  appendFileSync(join(gitFolder(root), GIVEN), `${commit}\n`);
}

/** A base that was fetched with `--depth` has a history that ends in a new place, and git must not look beyond that. */
export function addShallowCommits(root: string, shallow: string): void {
  const path = join(gitFolder(root), "shallow");
  const present = readOrEmpty(path);
  const added = shallow.split("\n").filter((commit) => !present.includes(commit));
  if (added.length > 0) appendFileSync(path, `${added.join("\n")}\n`);
}

/** Adds lines to a file in `.git/info`, such as `exclude`. */
export function addInfoLines(root: string, file: string, lines: string[]): void {
  const path = join(gitFolder(root), "info", file);
  const present = readOrEmpty(path).split("\n");
  const added = lines.filter((line) => !present.includes(line));
  if (added.length > 0) appendFileSync(path, `\n${added.join("\n")}\n`);
}

/** A pattern for `.gitignore` or `.gitattributes` that matches one path. */
export function literalPattern(path: string): string {
  return `/${path.replace(/[*?[\\]/g, "\\$&").replace(/\s/g, "[[:space:]]")}`;
}

/** A power cut leaves an index empty, and every git command then fails. The files are not touched. */
export async function repairIndex(git: Git): Promise<void> {
  const index = join(gitFolder(git.directory), "index");
  if (unlessMissing(() => statSync(index))?.size !== 0) return;
  rmSync(index);
  await git.run(["reset", "--quiet"]);
}

function formatSetting([key, value]: [string, string]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const [section, ...rest] = key.split(".");
  const name = rest.pop();
  return `[${section}${rest.length > 0 ? ` ${quoted(rest.join("."))}` : ""}]\n\t${name} = ${quoted(value)}\n`;
}

/** The old file is removed first, because truncating one makes ext4 flush it. */
export function replaceFile(path: string, text: string): void {
  const before = unlessMissing(() => readFileSync(path, "utf8"));
  if (before === text) return;
  if (before === undefined) mkdirSync(dirname(path), { recursive: true });
  else rmSync(path);
  writeFileSync(path, text);
}
