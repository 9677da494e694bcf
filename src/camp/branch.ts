import type { Git } from "../git/git.ts";

/** Titles come in any script, and only their plain letters are safe in a branch's name on every file system. */
export function branchName(taskId: string, title: string): string {
  const letters = title.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = letters.match(/[a-z0-9]+/g)?.slice(0, 5) ?? [];
  return `vx/${[taskId, ...words].join("-").slice(0, 48).replace(/-$/, "")}`;
}

/** Puts a camp on a new branch where it stands, and returns the name that the branch got. */
export async function branchOff(camp: Git, wanted: string): Promise<string> {
  for (let name = wanted, number = 2; ; number++) {
    // Without a start point, `git switch` leaves the files and the index alone, however many there are.
    const args = ["switch", "--quiet", "--no-track", "--create", name];
    const result = await camp.attempt(args);
    if (result.code === 0) return name;
    // A branch named `vx` rules out all below it, and a task's earlier branch stays while the person has it checked out.
    if (result.stderr.includes("'refs/heads/vx' exists") && name.includes("/")) name = name.replace("/", "-");
    else if (/^fatal: a branch named .* already exists/i.test(result.stderr)) name = `${wanted}-${number}`;
    else throw camp.failure(args, result);
  }
}
