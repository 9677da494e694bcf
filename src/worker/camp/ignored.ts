// Tells a soldier's work from dependencies, caches and build output, among the files that git ignores. A wrong guess
// one way costs a question to the soldier, and the other way its work, so doubt counts as work.
import { closeSync, existsSync, lstatSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { foldersAbove, withoutSlash } from "../../base/paths.ts";
import { isRepository } from "../../git/submodules.ts";
import { listFolder } from "../../store/files.ts";
import type { CampRecord } from "./records.ts";

/** Only tools make folders of these names, wherever they are. */
const TOOL_FOLDER =
  /^(node_modules|bower_components|jspm_packages|Pods|DerivedData|htmlcov|_build|site-packages|zig-(cache|out)|elm-stuff|dist-newstyle|__(pycache|pypackages)__|cmake-build-.*|bazel-.*|.*\.(egg-info|dist-info|dSYM)|\..*cache.*|\.(yarn|pnpm-store|npm|venv|tox|nox|eggs|hypothesis|bundle|terraform|build|gradle|kotlin|turbo|nx|next|nuxt|output|svelte-kit|astro|angular|docusaurus|vite|vercel|wrangler|expo|nyc_output|dart_tool|stack-work|direnv|ipynb_checkpoints))$/;
/** Output beside a package's manifest, but deeper down these are ordinary names for source folders. */
const OUTPUT_FOLDER =
  /^(\.?(dist|te?mp)|build|out|output|target|obj|vendor|\.?deps|venv|coverage|cache|logs?|_site|storybook-static|test-results|playwright-report)$/i;
const MANIFEST =
  /^(package\.json|deno\.jsonc?|Cargo\.toml|go\.mod|pyproject\.toml|setup\.(py|cfg)|pom\.xml|build\.(gradle.*|sbt|zig)|Gemfile|composer\.json|mix\.exs|CMakeLists\.txt|Makefile|.*\.(cs|fs|vb)proj)$/;
/** A folder that holds one of these says itself that a tool made it. */
const TOOL_MARKS = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];
const TOOL_FILE =
  /^(\.DS_Store|\.coverage(\..*)?|\.gitignore|\.pnp\..*|.*\..*cache|(package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|next-env\.d\.ts|nohup\.out|_version\.py|(dependency-reduced|\.flattened)-pom\.xml)$|\.(log|pid|lockb?|py[co]|class|[jw]ar|tgz|whl|o|d|a|so|dylib|dll|exe|pdb|map|tsbuildinfo|swp|orig|rej|prof|profraw|coverprofile|gcda|gcno)$/;
const TEST_REPORT = /^(c\.out|(cover|coverage|junit|lcov|nosetests)\.(xml|json|html|txt|out|info|lcov|cov|dat))$/;
/** A clone cannot build without it, though the usual rule `*.jar` ignores it. */
const BUILD_WRAPPER = /^(gradle|maven)-wrapper\.jar$/;
/** OpenCode writes this whenever it installs a project's plugins. */
const HARNESS_FILE = /^\.opencode\/package\.json$/;
const COMPILED = /(\.d\.[cm]?ts|\.[cm]?js|\.css)$/;
const SCRIPT_ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".coffee"];
const STYLE_ENDINGS = [".css", ".scss", ".sass", ".less", ".styl"];
/** Nobody writes more than this by hand. */
const MAX_FILES_IN_FOLDER = 1000;

export interface IgnoredWork {
  files: string[];
  /** Folders, without a slash at the end. */
  repositories: string[];
}

/** What looks like work among git's ignored entries, and was not there when the camp was ready. */
export function findIgnoredWork(
  { path: root, copied, copiedFolders, ignoredAtStart }: CampRecord,
  entries: string[],
): IgnoredWork {
  const given = new Set(
    [...copied.flatMap((entry) => copiedFolders[entry] ?? entry), ...ignoredAtStart].map(withoutSlash),
  );
  const work: IgnoredWork = { files: [], repositories: [] };
  const visit = (path: string, files: string[]): void => {
    if (given.has(path) || files.length > MAX_FILES_IN_FOLDER) return;
    const stat = lstatSync(join(root, path), { throwIfNoEntry: false });
    if (stat?.isFile() && !isGeneratedFile(root, path, stat.mode)) files.push(path);
    if (!stat?.isDirectory() || isGeneratedFolder(root, path)) return;
    if (isRepository(join(root, path))) work.repositories.push(path);
    else for (const name of listFolder(join(root, path))) visit(`${path}/${name}`, files);
  };
  for (const entry of entries.map(withoutSlash)) {
    // A folder that ignores its own content, as `.venv` does, is listed entry by entry.
    if (foldersAbove(entry).some((folder) => given.has(folder) || isGeneratedFolder(root, folder))) continue;
    const files: string[] = [];
    visit(entry, files);
    if (files.length <= MAX_FILES_IN_FOLDER) work.files.push(...files);
  }
  return work;
}

/** The files in each of the copies that is a folder in which someone might write by hand. */
export function listCopiedFolders(root: string, copied: string[]): CampRecord["copiedFolders"] {
  const folders = copied.filter((entry) => entry.endsWith("/") && !isGeneratedFolder(root, withoutSlash(entry)));
  const listed = folders.map((folder) => {
    const files: string[] = [];
    const visit = (path: string): void => {
      if (files.length > MAX_FILES_IN_FOLDER) return;
      const isFolder = lstatSync(join(root, path), { throwIfNoEntry: false })?.isDirectory();
      if (!isFolder || isRepository(join(root, path))) files.push(path);
      else for (const name of listFolder(join(root, path))) visit(`${path}/${name}`);
    };
    visit(withoutSlash(folder));
    return [folder, files] as const;
  });
  return Object.fromEntries(listed.filter(([, files]) => files.length <= MAX_FILES_IN_FOLDER));
}

function isGeneratedFolder(root: string, path: string): boolean {
  const { parent, name } = split(path);
  if (TOOL_FOLDER.test(name)) return true;
  if (OUTPUT_FOLDER.test(name) && (/^\.[^/]*$/.test(parent) || isPackage(root, parent))) return true;
  if (name === "bin" && existsSync(join(root, parent, "obj"))) return true;
  if (name === "site" && existsSync(join(root, parent, "mkdocs.yml"))) return true;
  return TOOL_MARKS.some((mark) => existsSync(join(root, path, mark)));
}

function isGeneratedFile(root: string, path: string, mode: number): boolean {
  const { name } = split(path);
  if (BUILD_WRAPPER.test(name)) return false;
  if (TOOL_FILE.test(name) || TEST_REPORT.test(name) || HARNESS_FILE.test(path)) return true;
  return COMPILED.test(path) ? hasSource(root, path) : (mode & 0o111) !== 0 && isBinary(join(root, path));
}

/** Whether a compiled file has its source beside it, or at the same place under its package's `src`. */
function hasSource(root: string, path: string): boolean {
  const stem = path.replace(COMPILED, "");
  const underSource = foldersAbove(path)
    .filter((folder) => isPackage(root, split(folder).parent))
    .map((folder) => join(split(folder).parent, "src", stem.slice(folder.length)));
  const endings = path.endsWith(".css") ? STYLE_ENDINGS : SCRIPT_ENDINGS;
  const sources = [stem, ...underSource].flatMap((each) => endings.map((ending) => each + ending));
  return sources.some((source) => source !== path && existsSync(join(root, source)));
}

function isPackage(root: string, folder: string): boolean {
  return folder === "" || listFolder(join(root, folder)).some((name) => MANIFEST.test(name));
}

function isBinary(path: string): boolean {
  const start = Buffer.alloc(512);
  const file = openSync(path, "r");
  try {
    return start.subarray(0, readSync(file, start)).includes(0);
  } finally {
    closeSync(file);
  }
}

function split(path: string): { parent: string; name: string } {
  const at = path.lastIndexOf("/");
  return { parent: path.slice(0, Math.max(at, 0)), name: path.slice(at + 1) };
}
