import { copyFile, mkdir, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { errorMessage, VxError } from "../base/error.ts";

const MAX_ATTACHMENT_BYTES = 20 * 1024 * 1024;

/** Checks the files, and returns the paths of the task's own copies. */
export async function storeAttachments(home: string, taskId: string, files: string[]): Promise<string[]> {
  await Promise.all(files.map(checkAttachment));
  return Promise.all(
    files.map((file, index) => copyAttachment(file, join(taskFolder(home, taskId), "attachments", String(index)))),
  );
}

export function removeAttachments(home: string, taskId: string): Promise<void> {
  return rm(taskFolder(home, taskId), { recursive: true, force: true });
}

function taskFolder(home: string, taskId: string): string {
  return join(home, "soldiers", taskId);
}

async function checkAttachment(file: string): Promise<void> {
  const refuse = (fault: string): never => {
    throw new VxError("bad_attachment", `Cannot attach ${file}: ${fault}`, {
      hint: "Give --attach a file of at most 20 MB.",
    });
  };
  const facts = await stat(file).catch((error) => refuse(errorMessage(error)));
  if (!facts.isFile()) refuse("it is not a file.");
  if (facts.size > MAX_ATTACHMENT_BYTES) refuse("it is too large.");
}

/** A copy outlasts a queue, and lets the soldier read this file without the folder that it came from. */
async function copyAttachment(file: string, folder: string): Promise<string> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const copy = join(folder, basename(file));
  await copyFile(file, copy);
  return copy;
}
