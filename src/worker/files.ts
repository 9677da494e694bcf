import { existsSync } from "node:fs";
import { appendFile, chmod, mkdir, open, rm, symlink, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { CHUNK_BYTES, type FileCalls } from "../host/wire.ts";

/** Holds what the sentinel has sent for a task or a project. */
export function uploadsFolder(home: string, owner: string): string {
  return join(home, "uploads", owner);
}

/** The worker's end of uploads and downloads. */
export function fileCalls(home: string): FileCalls {
  const markOf = (path: string): string => `${dirname(path)}.complete`;
  return {
    async beginUpload({ owner, key, name }) {
      const path = join(uploadsFolder(home, owner), key, name);
      const isComplete = existsSync(markOf(path)) && existsSync(path);
      if (!isComplete) await rm(dirname(path), { recursive: true, force: true });
      return { path, isComplete };
    },

    async writeEntry({ path, entry }) {
      await mkdir(entry.kind === "folder" ? path : dirname(path), { recursive: true, mode: 0o700 });
      if (entry.kind === "link") await symlink(entry.target, path);
      if (entry.kind !== "file") return;
      // A read-only file takes its next piece too.
      if (entry.offset > 0) await chmod(path, 0o600);
      await appendFile(path, entry.data, { encoding: "base64", mode: 0o600 });
      await chmod(path, entry.mode);
      await utimes(path, new Date(), entry.modifiedAt / 1000);
    },

    finishUpload: ({ path }) => writeFile(markOf(path), ""),

    async readChunk({ path, offset }) {
      const file = await open(path);
      try {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, offset);
        return buffer.toString("base64", 0, bytesRead);
      } finally {
        await file.close();
      }
    },
  };
}
