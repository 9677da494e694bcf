import { z } from "zod";
import { errorMessage, VxError } from "../base/error.ts";
import { BUILT_IN_HARNESSES } from "../harness/registry.ts";
import type { Draft } from "./draft.ts";
import { lineEnd } from "./part.ts";

/** It is committed with the files that it describes, so that any clone can upgrade and uninstall. */
export const MANIFEST = ".vx/installed.json";

const manifestSchema = z.object({
  format: z.literal(1),
  commanders: z.array(z.enum(BUILT_IN_HARNESSES)),
  /** The fingerprint of each file and settings entry as vx wrote it. */
  written: z.record(z.string(), z.string()),
  /** The links and folders that vx made. */
  links: z.record(z.string().regex(/^\w+\.md$/), z.string()),
  folders: z.array(z.string()),
  /** For each settings file, the original text of the empty objects and lists that vx filled. */
  empties: z.record(z.string(), z.record(z.string(), z.string().regex(/^(\{\s*\}|\[\s*\])?$/))),
});

/** What vx has put into a checkout. */
export type Manifest = z.infer<typeof manifestSchema>;

export function readManifest(draft: Draft): Manifest {
  try {
    const text = draft.read(MANIFEST);
    if (text === undefined) return { format: 1, commanders: [], written: {}, links: {}, folders: [], empties: {} };
    return manifestSchema.parse(JSON.parse(text.replace(/^\ufeff/, "")));
  } catch (cause) {
    const reason = cause instanceof z.ZodError ? "it is damaged, or a newer vx wrote it" : errorMessage(cause);
    throw new VxError("invalid_manifest", `vx cannot use ${MANIFEST}: ${reason}.`, {
      hint: "Update vx or restore the file from git. Failing that, delete it and run `vx init`.",
      cause,
    });
  }
}

/** A manifest that says the same is left as it is, however a formatter has laid it out. */
export function writeManifest(draft: Draft, manifest: Manifest): void {
  const old = draft.read(MANIFEST);
  if (old !== undefined && JSON.stringify(readManifest(draft)) === JSON.stringify(manifest)) return;
  draft.write(MANIFEST, `${JSON.stringify(manifest, null, 2)}\n`.replaceAll("\n", lineEnd(old ?? "")));
}
