// Paths inside a repository, as git lists them: from its top, and with a slash at the end of a folder.

export function withoutSlash(entry: string): string {
  return entry.replace(/\/$/, "");
}

/** The folders above a path, outermost first, and then the path itself. */
export function withFolders(path: string): string[] {
  return path.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/"));
}

export function foldersAbove(path: string): string[] {
  return withFolders(path).slice(0, -1);
}
