import type { Git } from "../git/git.ts";
import { createRef, isAncestor } from "../git/refs.ts";

const RESCUE = "refs/vx/rescue/";

/** Keeps a commit under a rescue ref, unless one for `name` has it already. No rescue ref is ever overwritten. */
export async function rescue(git: Git, name: string, commit: string): Promise<string> {
  const refs = await rescueRefs(git, name);
  for (const ref of refs) if (await isAncestor(git, commit, ref)) return ref;
  let ref = RESCUE + name;
  for (let number = 2; refs.includes(ref); number++) ref = `${RESCUE}${name}-${number}`;
  await createRef(git, ref, commit);
  return ref;
}

export async function latestRescue(git: Git, name: string): Promise<string | null> {
  return (await rescueRefs(git, name)).at(-1) ?? null;
}

function rescueRefs(git: Git, name: string): Promise<string[]> {
  const patterns = [RESCUE + name, `${RESCUE}${name}-*`];
  return git.lines(["for-each-ref", "--sort=version:refname", "--format=%(refname)", ...patterns]);
}
