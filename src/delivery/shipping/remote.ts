import { VxError } from "../../base/error.ts";
import type { Git } from "../../git/git.ts";
import { branchRef, isAncestor, resolveCommit } from "../../git/refs.ts";
import { parseRemoteUrl, type Repository } from "../../github/repository.ts";

export interface Remote {
  name: string;
  repository: Repository | undefined;
}

export interface Route {
  /** Where the base lives, and under which name. */
  target: Remote;
  base: string;
  /** Where the branch goes: another remote for a person who works from a fork. */
  source: Remote;
}

/** Follows the settings that the person's own `git pull` and `git push` on the base would. */
export async function findRoute(git: Git, base: string): Promise<Route> {
  const setting = (key: string): Promise<string | undefined> => git.ask(["config", "--get", key]);
  const [list, tracked, merge, pushRemote, pushDefault] = await Promise.all([
    git.run(["remote"]),
    setting(`branch.${base}.remote`),
    setting(`branch.${base}.merge`),
    setting(`branch.${base}.pushRemote`),
    setting("remote.pushDefault"),
  ]);
  const names = list.split("\n").filter(Boolean);
  const pick = (...choices: (string | undefined)[]): string | undefined =>
    choices.find((name) => name && names.includes(name));
  const target = pick(tracked, "origin", names.length === 1 ? names[0] : undefined);
  if (!target) {
    throw new VxError("no_remote", `There is no remote to ship ${base}'s work to.`, {
      hint: "Add one with `git remote add origin <url>`, or land the work locally with `vx land`.",
    });
  }
  const describe = async (name: string): Promise<Remote> => ({
    name,
    repository:
      parseRemoteUrl((await setting(`remote.${name}.url`)) ?? "") ??
      parseRemoteUrl(await git.run(["remote", "get-url", "--", name])),
  });
  return {
    target: await describe(target),
    base: (tracked === target && merge?.replace(/^refs\/heads\//, "")) || base,
    source: await describe(pick(pushRemote, pushDefault) ?? target),
  };
}

/** Makes the remote's branch `head`. It replaces only `ownTip`, vx's own last push, and never what another put there. */
export async function pushHead(
  git: Git,
  remote: string,
  branch: string,
  head: string,
  ownTip: string | undefined,
): Promise<void> {
  const ref = branchRef(branch);
  const listed = (await git.run(["ls-remote", "--", remote, ref])).split("\n").map((line) => line.split("\t"));
  const tip = listed.find(([, name]) => name === ref)?.[0] ?? "";
  if (tip === head) return;
  const isContained = tip !== "" && (await resolveCommit(git, tip)) !== undefined && (await isAncestor(git, tip, head));
  if (tip !== "" && tip !== ownTip && !isContained) {
    throw new VxError(
      "foreign_push",
      `Someone else has pushed to ${remote}/${branch}, and vx never forces over that.`,
      {
        hint: `Have the soldier take it in: \`git fetch ${remote} ${branch} && git merge FETCH_HEAD\`. Then ship again.`,
      },
    );
  }
  // The lease covers the moment between looking and pushing.
  await git.run(["push", "--no-follow-tags", `--force-with-lease=${ref}:${tip}`, "--", remote, `${head}:${ref}`], {
    hooks: true,
  });
}

/** How many commits of the base the push takes along, as far as the last fetch shows. */
export async function unpushedCommits(git: Git, { target, base }: Route, start: string): Promise<number> {
  const known = await resolveCommit(git, `refs/remotes/${target.name}/${base}`);
  return known ? Number(await git.run(["rev-list", "--count", start, `^${known}`, "--"])) : 0;
}
