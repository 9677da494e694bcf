import { branchRef } from "../git/refs.ts";

/** Titles come in any script, and only their plain letters are safe in a branch's name on every file system. */
export function branchName(taskId: string, title: string): string {
  const letters = title.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = letters.match(/[a-z0-9]+/g)?.slice(0, 5) ?? [];
  return `vx/${[taskId, ...words].join("-").slice(0, 48).replace(/-$/, "")}`;
}

/** A name like `wanted` that the repository with these refs has room for. */
export function freeBranchName(wanted: string, refs: string[]): string {
  // A branch named `vx` rules out all below it, and a task's earlier branch stays while the person has it checked out.
  const stem = refs.includes(branchRef("vx")) ? wanted.replace("/", "-") : wanted;
  let name = stem;
  for (let number = 2; refs.includes(branchRef(name)); number++) name = `${stem}-${number}`;
  return name;
}
