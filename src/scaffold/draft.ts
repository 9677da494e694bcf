import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { errorCode, errorMessage, VxError } from "../base/error.ts";
import { unlessMissing } from "../store/files.ts";

const MAX_BYTES = 4 * 1024 * 1024;
const MAX_LINKS = 40;

export type FileChange =
  { action: "create" | "update" | "remove"; path: string } | { action: "link"; path: string; target: string };

interface DraftFile {
  bytes: Buffer | undefined;
  /** An encoding that converts these bytes to text and back without loss. */
  encoding: BufferEncoding;
  text: string | undefined;
}

/** Changes to a checkout, held in memory until the person agrees. Paths are from the checkout's root. */
export class Draft {
  readonly root: string;
  readonly #files = new Map<string, DraftFile>();
  /** A link's target, or undefined for one to remove. */
  readonly #links = new Map<string, string | undefined>();
  readonly #prune = new Set<string>();

  constructor(root: string) {
    this.root = root;
  }

  /** Resolves a path through links. Throws `malformed_file` if it leads outside the project or into `.git`. */
  locate(path: string): string {
    const real = relative(this.root, follow(join(this.root, this.#links.get(path) ?? path), this.root));
    const parts = real.split(sep);
    if (parts[0] !== ".." && !parts.some((part) => part.toLowerCase() === ".git")) return real;
    throw unusable(`it leads to ${resolve(this.root, real)}, which is not one of the project's files`);
  }

  /** Whether there is, or will be, anything at a path. */
  has(path: string): boolean {
    if (this.#links.has(path)) return this.#links.get(path) !== undefined;
    return this.#files.get(path)?.text !== undefined || lstat(join(this.root, path)) !== undefined;
  }

  read(path: string): string | undefined {
    return this.#file(path).text;
  }

  /** Undefined removes the file. */
  write(path: string, text: string | undefined): void {
    this.#file(path).text = text;
  }

  link(path: string, target: string): void {
    this.#links.set(path, target);
  }

  /** Removes a link, if it still leads where vx pointed it. */
  unlink(path: string, target: string): void {
    const file = join(this.root, path);
    if (lstat(file)?.isSymbolicLink() && fs.readlinkSync(file) === target) this.#links.set(path, undefined);
  }

  /** Removes a folder, if it is empty once the changes are made. */
  prune(folder: string): void {
    this.#prune.add(this.locate(folder));
  }

  /** The folders that the changes will make. */
  newFolders(): string[] {
    const folders = new Set<string>();
    for (const { path } of this.changes().filter(({ action }) => action === "create")) {
      for (let folder = dirname(path); !lstat(join(this.root, folder)); folder = dirname(folder)) folders.add(folder);
    }
    return [...folders];
  }

  changes(): FileChange[] {
    const links = [...this.#links].map(
      ([path, target]): FileChange =>
        target === undefined ? { action: "remove", path } : { action: "link", path, target },
    );
    const files = [...this.#files]
      .filter(([, { bytes, encoding, text }]) => bytes?.toString(encoding) !== text)
      .map(
        ([path, { bytes, text }]): FileChange => ({
          action: !bytes ? "create" : text === undefined ? "remove" : "update",
          path,
        }),
      );
    return [...links, ...files];
  }

  /**
   * Makes the changes. So that a run which fails half way can be finished or undone, `manifest` changes after the
   * files whose old text it describes, and before any new file that it must account for.
   */
  apply(manifest: string): void {
    const turn = ({ path, action }: FileChange): number =>
      path === manifest ? 1 : action === "create" || action === "link" ? 2 : 0;
    const changes = this.changes().sort((a, b) => turn(a) - turn(b));
    // The person may have taken minutes to answer.
    for (const { path } of changes) {
      const file = this.#files.get(path);
      if (file && readBytes(join(this.root, path))?.toString("latin1") !== file.bytes?.toString("latin1")) {
        throw new VxError("file_changed", `${path} changed after vx had read it, so nothing was written.`, {
          hint: "Run the command again.",
        });
      }
    }
    for (const change of changes) this.#make(change);
    for (const folder of [...this.#prune].sort().reverse()) {
      const path = join(this.root, folder);
      if (unlessMissing(() => fs.readdirSync(path))?.length === 0) fs.rmdirSync(path);
    }
  }

  #make(change: FileChange): void {
    const path = join(this.root, change.path);
    const file = this.#files.get(change.path);
    try {
      if (change.action === "link") fs.symlinkSync(change.target, path);
      else if (change.action === "remove" || file?.text === undefined) fs.rmSync(path, { force: true });
      else {
        fs.mkdirSync(dirname(path), { recursive: true });
        writeFileAtomic.sync(path, Buffer.from(file.text, file.encoding));
      }
    } catch (cause) {
      throw new VxError("write_failed", `Could not ${change.action} ${change.path}: ${errorMessage(cause)}`, {
        hint: "Remove the cause, then run the command again: it goes on from here.",
        cause,
      });
    }
  }

  #file(path: string): DraftFile {
    const real = this.locate(path);
    const known = this.#files.get(real);
    if (known) return known;
    const bytes = readBytes(join(this.root, real));
    const encoding = bytes ? encodingOf(real, bytes) : "utf8";
    const file: DraftFile = { bytes, encoding, text: bytes?.toString(encoding) };
    this.#files.set(real, file);
    return file;
  }
}

/** Like `realpath`, for a path whose end, or whose link's target, need not exist. `root` is real already. */
function follow(path: string, root: string, links = 0): string {
  if (links > MAX_LINKS) throw unusable("its links form a loop");
  if (path === root || dirname(path) === path) return path;
  const real = join(follow(dirname(path), root, links), basename(path));
  return lstat(real)?.isSymbolicLink() ? follow(resolve(dirname(real), fs.readlinkSync(real)), root, links + 1) : real;
}

function lstat(path: string): fs.Stats | undefined {
  return unlessMissing(() => fs.lstatSync(path, { throwIfNoEntry: false }));
}

function readBytes(path: string): Buffer | undefined {
  try {
    const stats = fs.statSync(path);
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > MAX_BYTES) throw new Error("it is larger than 4 MB");
    return fs.readFileSync(path);
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw unusable(errorCode(error) === "ENOTDIR" ? "a file stands where its folder should be" : errorMessage(error));
  }
}

/** Harnesses read settings that were saved as UTF-16, but no rules: a block in such a file would go unseen. */
function encodingOf(path: string, bytes: Buffer): BufferEncoding {
  if (path.endsWith(".json") && bytes.length % 2 === 0 && bytes.toString("utf16le", 0, 2) === "\ufeff")
    return "utf16le";
  if (bytes.includes(0)) throw unusable("it is UTF-16 or binary, which harnesses cannot read; save it as UTF-8");
  return isUtf8(bytes) ? "utf8" : "latin1";
}

function unusable(reason: string): VxError {
  return new VxError("malformed_file", reason, { hint: "Correct the file." });
}
