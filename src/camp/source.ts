import { existsSync } from "node:fs";
import { join } from "node:path";
import { VxError } from "../base/error.ts";
import type { Configs } from "../config/configs.ts";
import type { Git, GitOptions } from "../git/git.ts";
import { resolveCommit } from "../git/refs.ts";
import { findCheckout } from "../git/repository.ts";
import { fetchArguments, isRepository, submodulesOf } from "../git/submodules.ts";
import type { CampSource, FileCopy, RepositorySource } from "../host/camps.ts";
import type { Host } from "../host/host.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import { findMainCheckoutFiles, findRequestedCopies, findSessionFiles } from "./copies.ts";
import { readSettings, settingsForCamp } from "./settings.ts";
import type { LocalRepository, Transfers } from "./transfer.ts";

export interface SourceDeps {
  host: Host;
  configs: Configs;
  transfers: Transfers;
}

export interface SourceOptions extends GitOptions {
  /** More commits that the mirror must have. */
  also?: string[];
  /** Whether it must also have what no commit holds, such as a worktree's staged files. */
  everything?: boolean;
  /** Passes over a submodule whose commit cannot be had, in place of an error. */
  skipMissingSubmodules?: boolean;
}

/** The refs that a camp starts with. Stashes, and vx's own refs, stay behind. */
const COPIED_REFS = ["refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/replace"];

/** Reads all that a camp at this commit is made from, and gives the host what it lacks of that. */
export async function sendSource(
  deps: SourceDeps,
  context: ProjectContext,
  commit: string,
  options: SourceOptions = {},
): Promise<CampSource> {
  const { project, env } = context;
  const { camp, commandTimeout } = deps.configs.lastGood(project, env);
  const git = gitOf(context, options);
  const [{ repositories, hooksFolder }, requested] = await Promise.all([
    sendRepositories(deps, context, git, "", commit, options),
    findRequestedCopies(git, camp.copy),
  ]);
  const session = findSessionFiles(project.root, hooksFolder);
  const copies = [...new Set([...requested, ...session.paths])].map((to) => ({ from: join(project.root, to), to }));
  const shared = findMainCheckoutFiles(project);
  return {
    project: project.id,
    repositories,
    copies: await upload(deps.host, project.id, [...copies, ...shared]),
    requested,
    excluded: [...session.excluded, ...shared.map(({ to }) => to)],
    setup: camp.setup ? { command: camp.setup, inputs: camp.setupInputs } : null,
    timeout: commandTimeout,
    env,
  };
}

/** Gives the project's mirror a commit, for a camp that exists already. */
export async function sendCommit(deps: SourceDeps, context: ProjectContext, commit: string): Promise<void> {
  await sendRepositories(deps, context, gitOf(context), "", commit, { skipMissingSubmodules: true });
}

/** One repository, then those of its submodules that the person has initialised. */
async function sendRepositories(
  deps: SourceDeps,
  context: ProjectContext,
  git: Git,
  path: string,
  commit: string,
  { also = [], everything, skipMissingSubmodules }: SourceOptions,
): Promise<{ repositories: CampSource["repositories"]; hooksFolder: string | undefined }> {
  const { project, env } = context;
  const hasSubmodules = existsSync(join(git.directory, ".gitmodules"));
  const [refs, all, submodules] = await Promise.all([
    readRefs(git),
    readSettings(git),
    hasSubmodules ? submodulesOf(git, commit) : [],
  ]);
  const checkout = (path && findCheckout(git.directory)) || project;
  const local: LocalRepository = {
    git,
    checkout,
    settings: all,
    mirror: { project: project.id, repository: path, env },
  };
  const shallow = await deps.transfers.send(local, commit, [...also, ...refs.map(({ id }) => id)], { everything });
  const { settings, gitFiles, hooksFolder } = settingsForCamp(checkout, all, env.HOME);
  const repositories: CampSource["repositories"] = [
    { path, commit, refs, shallow, settings, gitFiles: await upload(deps.host, project.id, gitFiles) },
  ];
  for (const submodule of submodules) {
    const inner = git.at(join(git.directory, submodule.path));
    if (!isRepository(inner.directory)) continue;
    if (!(await findSubmoduleCommit(inner, submodule.commit))) {
      if (skipMissingSubmodules) continue;
      throw missingSubmoduleError(inner, submodule.commit);
    }
    const found = await sendRepositories(deps, context, inner, join(path, submodule.path), submodule.commit, {
      skipMissingSubmodules,
    });
    repositories.push(...found.repositories);
  }
  return { repositories, hooksFolder };
}

async function readRefs(git: Git): Promise<RepositorySource["refs"]> {
  const lines = await git.lines(["for-each-ref", "--format=%(objectname) %(refname) %(symref)", ...COPIED_REFS]);
  return lines.map((line) => {
    const [id = "", name = "", target] = line.split(" ");
    return target ? { id, name, target } : { id, name };
  });
}

/** Whether a submodule has the commit, if need be after a fetch. */
async function findSubmoduleCommit(git: Git, commit: string): Promise<boolean> {
  return Boolean(await resolveCommit(git, commit)) || (await git.attempt(fetchArguments("origin", commit))).code === 0;
}

function missingSubmoduleError(git: Git, commit: string): VxError {
  return new VxError("submodule_missing", `The submodule at ${git.directory} has no commit ${commit.slice(0, 12)}.`, {
    hint: "Run `git submodule update --init --recursive` in your checkout, then try again.",
  });
}

async function upload(host: Host, owner: string, files: FileCopy[]): Promise<FileCopy[]> {
  const paths = await host.upload(
    owner,
    files.map(({ from }) => from),
  );
  return files.map((file, index) => ({ ...file, from: paths[index] ?? "" }));
}
