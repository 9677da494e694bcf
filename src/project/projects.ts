import { readFileSync, rmSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { VxError } from "../base/error.ts";
import type { Log } from "../base/log.ts";
import { type Checkout, findCheckout } from "../git/repository.ts";
import { unlessMissing } from "../store/files.ts";
import { newId } from "../store/id.ts";
import { Records } from "../store/records.ts";

const projectSchema = z.object({
  id: z.string(),
  root: z.string(),
  gitDir: z.string(),
  commonDir: z.string(),
  /** The person has run `vx init` here, so the checkout's `.vx/` is honoured. */
  trusted: z.boolean(),
});

/** One checkout of the person's. Hold its id, not the value: a project can move. */
export type Project = z.infer<typeof projectSchema>;

/** Kept in the git folder, so that it moves with the checkout and is never cloned. */
const ID_FILE = "vx-project";

export class Projects {
  readonly #records: Records<Project>;
  readonly #known = new Map<string, Project>();
  readonly #camps: string;

  constructor({ home, log }: { home: string; log: Log }) {
    this.#records = new Records(join(home, "projects"), projectSchema, log, { spare: true });
    this.#camps = join(home, "camps") + sep;
  }

  isInCamp(directory: string): boolean {
    return directory.startsWith(this.#camps);
  }

  get(id: string): Project {
    const project = this.#read(id);
    if (project) return project;
    throw new VxError("unknown_project", "The record of this task's project is missing.", {
      hint: "Run `vx status` in the project's checkout to restore it.",
    });
  }

  all(): Project[] {
    return this.#records.ids().flatMap((id) => this.#read(id) ?? []);
  }

  /** The project that holds a directory or owns the camp there, if vx knows it already. It registers none. */
  find(directory: string): Project | undefined {
    if (this.isInCamp(directory)) return this.#read(directory.slice(this.#camps.length).split(sep)[0] ?? "");
    const checkout = findCheckout(directory);
    const id = checkout && readId(checkout.gitDir);
    if (!checkout || !id) return undefined;
    const known = this.#read(id);
    if (known?.root === checkout.root && known.gitDir === checkout.gitDir) return known;
    // A copy carries the id along, while the original still answers to it.
    if (known && known.gitDir !== checkout.gitDir && readId(known.gitDir) === id) return undefined;
    return this.#save({ id, ...checkout, trusted: known?.trusted ?? false });
  }

  /** The project that holds a directory, registered if it is new. */
  at(directory: string): Project {
    return this.find(directory) ?? this.#register(requireCheckout(directory));
  }

  setTrusted(project: Project, trusted: boolean): Project {
    return this.#save({ ...project, trusted });
  }

  /** Leaves nothing of vx in the git folder. */
  forget(project: Project): void {
    rmSync(join(project.gitDir, ID_FILE), { force: true });
    this.#records.remove(project.id);
    this.#known.delete(project.id);
  }

  #register(checkout: Checkout): Project {
    const main = checkout.gitDir === checkout.commonDir ? undefined : this.find(dirname(checkout.commonDir));
    const trusted = main?.commonDir === checkout.commonDir && main.trusted;
    const project = this.#save({ id: newId(12), ...checkout, trusted });
    writeFileAtomic.sync(join(checkout.gitDir, ID_FILE), `${project.id}\n`);
    return project;
  }

  #read(id: string): Project | undefined {
    const project = this.#known.get(id) ?? this.#records.read(id);
    if (project) this.#known.set(id, project);
    return project;
  }

  #save(project: Project): Project {
    this.#records.write(project.id, project);
    this.#known.set(project.id, project);
    return project;
  }
}

export function requireCheckout(directory: string): Checkout {
  const checkout = findCheckout(directory);
  if (checkout) return checkout;
  throw new VxError("not_a_repository", `${directory} is not in a git repository.`, {
    hint: "Run vx in your project's checkout, or make one with `git init`.",
  });
}

function readId(gitDir: string): string | undefined {
  return unlessMissing(() => readFileSync(join(gitDir, ID_FILE), "utf8"))?.match(/^\w+(?=\s*$)/)?.[0];
}
