import type { Environment } from "../../base/environment.ts";
import { VxError } from "../../base/error.ts";
import { applyChange, applyDifference, treeOf, VX_AUTHOR, VX_COMMITTER } from "../../git/commits.ts";
import type { Git } from "../../git/git.ts";
import { isAncestor } from "../../git/refs.ts";
import { type Bounds, ownCommits, readWork } from "../../git/work.ts";
import type { Landed } from "./outcome.ts";

export type Placed = { commit: string; conflicts?: undefined } | { conflicts: string[] };

/** Something to land. It is put on a commit in memory, so no branch, camp or checkout changes until it has passed. */
export interface LandableChange {
  /** The commit that it was made from. */
  head: string;
  placeOn(onto: string, writer: CommitWriter): Promise<Placed>;
}

interface Commit {
  id: string;
  parents: string[];
  author: Environment;
  message: string;
}

/** Writes commits as the person's own `git rebase` would: in their name, and signed if they sign. */
export class CommitWriter {
  readonly #git: Git;
  /** The trees of the commits written here, on which the next ones mostly stand. */
  readonly #trees = new Map<string, string>();
  #identity: Promise<{ flags: string[]; env: Environment }> | undefined;

  constructor(git: Git) {
    this.#git = git;
  }

  /** The parent itself if the tree changes nothing. */
  async commit(tree: string, parent: string, message: string, author: Environment = {}): Promise<string> {
    this.#identity ??= this.#readIdentity();
    const [{ flags, env }, parentTree] = await Promise.all([
      this.#identity,
      this.#trees.get(parent) ?? treeOf(this.#git, parent),
    ]);
    if (tree === parentTree) return parent;
    const commit = await this.#git.run(
      ["-c", "i18n.commitEncoding=UTF-8", "commit-tree", ...flags, "-p", parent, tree],
      {
        input: message,
        env: { ...env, ...author },
      },
    );
    this.#trees.set(commit, tree);
    return commit;
  }

  async #readIdentity(): Promise<{ flags: string[]; env: Environment }> {
    const [signs, identity] = await Promise.all([
      this.#git.ask(["config", "--type=bool", "--get", "commit.gpgSign"]),
      this.#git.attempt(["var", "GIT_COMMITTER_IDENT"]),
    ]);
    return { flags: signs === "true" ? ["-S"] : [], env: identity.code === 0 ? {} : { ...VX_AUTHOR, ...VX_COMMITTER } };
  }
}

/** A task's or a branch's own commits, up to `head`. What it merely started on top of is left out. */
export async function commitsChange(git: Git, head: string, bounds: Bounds): Promise<LandableChange> {
  const { start, lastCopy, laterCopies = [], alteredCopy } = await readWork(git, head, bounds);
  if (alteredCopy) throw mixedError(alteredCopy);
  const listed = await listCommits(git, ownCommits(head, bounds, lastCopy));
  const commits = listed.filter(({ id }) => !laterCopies.includes(id));
  return {
    head,
    async placeOn(onto, writer) {
      if (commits.length === 0) return { commit: onto };
      if (await standsOn(git, onto, head, commits)) return { commit: head };
      const placed = await replay(git, onto, commits, writer);
      if (placed && (!placed.conflicts || commits.length === 1)) return placed;
      // A merge holds resolutions that a replay would drop, and a later commit may undo what an earlier one conflicts in.
      return squash(git, onto, { head, start, commits }, writer);
    },
  };
}

export function revertChange(git: Git, { from, to }: Landed, message: string): LandableChange {
  return {
    head: to,
    async placeOn(onto, writer) {
      const { tree, conflicts } = await applyDifference(git, onto, to, from);
      return conflicts ? { conflicts } : { commit: await writer.commit(tree, onto, message) };
    },
  };
}

/** Oldest first. */
async function listCommits(git: Git, range: string[]): Promise<Commit[]> {
  const flags = ["-z", "--reverse", "--topo-order", "--date=raw", "--encoding=UTF-8", "--no-notes"];
  const entries = await git.fields(["log", ...flags, "--format=%H%n%P%n%an%n%ae%n%ad%n%B", ...range]);
  return entries.map((entry) => {
    const [id = "", parents = "", name = "", email = "", date = "", ...message] = entry.split("\n");
    const author = { GIT_AUTHOR_NAME: name || "unknown", GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` };
    return { id, parents: parents.split(" ").filter(Boolean), author, message: message.join("\n") };
  });
}

/** A copy that a rebase made can be left out. One that was changed as well cannot. */
function mixedError(commit: string): VxError {
  const message = `Commit ${commit.slice(0, 12)} mixes the task's work with changes that it only started on, such as your own edits.`;
  return new VxError("changes_mixed", message, {
    hint: "Have the soldier take its work out of that commit, or reword the commit to land all of it.",
  });
}

/** Whether the commits sit right on `onto`, and bring no others along. They then land as they are, signatures and all. */
async function standsOn(git: Git, onto: string, head: string, commits: Commit[]): Promise<boolean> {
  const own = new Set(commits.map((commit) => commit.id));
  const starts = new Set(commits.flatMap((commit) => commit.parents).filter((parent) => !own.has(parent)));
  if (!starts.has(onto) || !own.has(head)) return false;
  return (await Promise.all([...starts].map((start) => isAncestor(git, start, onto)))).every(Boolean);
}

/** Undefined if the commits are not one straight line. */
async function replay(git: Git, onto: string, commits: Commit[], writer: CommitWriter): Promise<Placed | undefined> {
  if (commits.some((commit) => commit.parents.length !== 1)) return undefined;
  let commit = onto;
  for (const { id, message, author } of commits) {
    const { tree, conflicts } = await applyChange(git, commit, `${id}^`, id);
    if (conflicts) return { conflicts };
    commit = await writer.commit(tree, commit, message, author);
  }
  return { commit };
}

async function squash(
  git: Git,
  onto: string,
  { head, start, commits }: { head: string; start: string | undefined; commits: Commit[] },
  writer: CommitWriter,
): Promise<Placed> {
  if (!start || commits.some((commit) => commit.parents.length === 0)) {
    throw new VxError("unrelated_history", "The branch has a history of its own, apart from the base's.", {
      hint: "Have the soldier make its change again on top of the base, or merge the branch yourself.",
    });
  }
  const { tree, conflicts } = await applyDifference(git, onto, start, head);
  if (conflicts) return { conflicts };
  const plain = commits.filter((commit) => commit.parents.length === 1);
  const told = plain.length > 0 ? plain : commits;
  const message = `${told.map((commit) => commit.message.trim()).join("\n\n")}\n`;
  return { commit: await writer.commit(tree, onto, message, told[0]?.author) };
}
