// What a camp's repository copies from the person's, so that git behaves there as in the checkout. Nothing refers back:
// git skips a missing include without a word, and an encrypting filter would then commit plain text.
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import type { Git } from "../git/git.ts";
import type { Checkout } from "../git/repository.ts";
import type { FileCopy } from "../host/camps.ts";
import { listFolder, unlessMissing } from "../store/files.ts";

export type Setting = [key: string, value: string];

export interface CampSettings {
  settings: Setting[];
  gitFiles: FileCopy[];
  /** The folder of hooks inside the working tree, such as Husky's, if that is where they are. */
  hooksFolder: string | undefined;
}

/** They describe the person's repository or its place, or start work in the background. */
const LAYOUT =
  /^(core\.(bare|worktree|repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|logallrefupdates|sharedrepository|fsmonitor|hookspath|alternaterefs.*)|extensions\.(?!partialclone).*|include\..*|includeif\..*|maintenance\..*|safe\..*|worktree\..*|lfs\.storage|remote\..*\.(pushurl|mirror)|branch\.vx[/-].*)$/;
const CREDENTIALS =
  /^(credential\..*|sendemail\..*|imap\..*|http\.(.*\.)?(extraheader|cookiefile|sslkey|sslcert)|.*\.[\w-]*(token|api-?key))$/;
const PASSWORD = /\.[\w-]*(password|secret)$/;
/** Each names a file that git reads. */
const FILE_SETTINGS =
  /^(core\.(excludesfile|attributesfile)|commit\.template|blame\.ignorerevsfile|mailmap\.file|diff\.orderfile)$/;
const REMOTE_URL = /^(remote\..+)\.url$/;
/** git names this address when it refuses the push, which tells the soldier why. */
const NO_PUSH = "vx-lands-the-work--a-camp-does-not-push";

/** Every setting that holds in a checkout, with includes followed, in the order in which git reads them. */
export async function readSettings(git: Git): Promise<Setting[]> {
  const fields = (await git.run(["config", "--list", "--show-scope", "-z"])).split("\0");
  return fields.flatMap((entry, index): Setting[] => {
    if (index % 2 === 0 || fields[index - 1] === "command") return [];
    const end = entry.indexOf("\n");
    return [end < 0 ? [entry, "true"] : [entry.slice(0, end), entry.slice(end + 1)]];
  });
}

export function settingValue(settings: Setting[], key: string): string | undefined {
  return settings.findLast(([name]) => name === key)?.[1];
}

export function settingsForCamp(checkout: Checkout, all: Setting[], home: string | undefined): CampSettings {
  const locate = (path: string): string => resolve(checkout.root, path.replace(/^~(?=\/)/, home ?? "~"));
  const settings: Setting[] = [];
  const gitFiles: FileCopy[] = [];
  const filters = filterNames(all);
  for (const [key, value] of all.filter(([name]) => !LAYOUT.test(name) && !isCredential(name, filters))) {
    const remote = REMOTE_URL.exec(key)?.[1];
    if (remote) {
      const url = /^\.\.?(\/|$)/.test(value) ? resolve(checkout.root, value) : withoutPassword(value);
      settings.push([key, url], [`${remote}.pushurl`, NO_PUSH]);
    } else if (FILE_SETTINGS.test(key) && value && isInside(checkout, locate(value)) && existsSync(locate(value))) {
      const to = `vx-files/${gitFiles.length}`;
      gitFiles.push({ from: locate(value), to });
      settings.push([key, `.git/${to}`]);
    } else if (key.endsWith(".proxy")) settings.push([key, withoutPassword(value).replace(/^[^/\s]*@/, "")]);
    else settings.push([key, withoutPassword(value)]);
  }

  const hooksPath = settingValue(all, "core.hookspath");
  const hooks = hooksPath === undefined ? join(checkout.commonDir, "hooks") : locate(hooksPath);
  const isInGitFolder = below(checkout.commonDir, hooks) !== undefined;
  const hooksFolder = isInGitFolder ? undefined : below(checkout.root, hooks);
  if (isInGitFolder) gitFiles.push(...listHooks(checkout.root, hooks));
  // A hooks path from the person's global settings would hold in the camp too, so it is always overridden.
  if (hooksPath !== undefined) settings.push(["core.hookspath", isInGitFolder ? ".git/hooks" : (hooksFolder ?? hooks)]);
  return {
    settings,
    gitFiles: [...gitFiles, ...infoFiles(checkout), ...filterFolders(checkout, filters)],
    hooksFolder,
  };
}

function isCredential(key: string, filters: string[]): boolean {
  if (CREDENTIALS.test(key) || withoutPassword(key) !== key) return true;
  // An encrypting filter cannot work without its own password, such as `transcrypt.password` for the filter `crypt`.
  const [section = ""] = key.split(".");
  return PASSWORD.test(key) && !filters.some((filter) => section.includes(filter.split("-")[0] ?? filter));
}

/** Takes the login out of each URL in the text. Over HTTP, a token often stands in the place of the user's name. */
function withoutPassword(text: string): string {
  return text.replace(/(https?:\/\/)[^/\s]*@/gi, "$1").replace(/(\w:\/\/[^/:@\s]*):[^/\s]*@/g, "$1@");
}

function listHooks(root: string, folder: string): FileCopy[] {
  return listFolder(folder)
    .filter((name) => !name.endsWith(".sample"))
    .map((name) => {
      const from = join(folder, name);
      const target = lstatSync(from).isSymbolicLink() && unlessMissing(() => realpathSync.native(from));
      const link = target ? below(root, target) : undefined;
      return { from, to: `hooks/${name}`, ...(link && !link.startsWith(".git/") && { link }) };
    });
}

function infoFiles({ gitDir, commonDir }: Checkout): FileCopy[] {
  return [
    { from: join(commonDir, "info/exclude"), to: "info/exclude" },
    { from: join(commonDir, "info/attributes"), to: "info/attributes" },
    { from: join(gitDir, "info/sparse-checkout"), to: "info/sparse-checkout" },
  ].filter(({ from }) => existsSync(from));
}

/** Without Git LFS, whose files go by the mirror. */
function filterNames(settings: Setting[]): string[] {
  return settings.flatMap(([key]) => /^filter\.(.+)\.\w+$/.exec(key)?.[1] ?? []).filter((name) => name !== "lfs");
}

/** A filter keeps its keys in a folder of its own name, as git-crypt and transcrypt do. */
function filterFolders({ gitDir, commonDir }: Checkout, filters: string[]): FileCopy[] {
  if (filters.length === 0) return [];
  const isFilters = (name: string): boolean => filters.some((filter) => `${filter}-`.startsWith(`${name}-`));
  const found = [commonDir, gitDir].flatMap((folder) =>
    listFolder(folder)
      .filter((name) => isFilters(name) && !/^(objects|refs|hooks|info|logs|config|index|modules)$/.test(name))
      .map((name) => [name, join(folder, name)] as const),
  );
  return [...new Map(found)].map(([to, from]) => ({ from, to }));
}

function isInside({ root, commonDir }: Checkout, path: string): boolean {
  return below(root, path) !== undefined || below(commonDir, path) !== undefined;
}

/** The path from a folder, if it lies in that folder. */
function below(folder: string, path: string): string | undefined {
  const rest = relative(folder, path);
  return rest === ".." || rest.startsWith("../") || isAbsolute(rest) ? undefined : rest || ".";
}
