import { z } from "zod";
import { VxError } from "../base/error.ts";
import type { GitHub } from "./api.ts";
import { type Description, type PullRequest, type Repository, repositoryPath } from "./repository.ts";

const pullSchema = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: z.string().nullable(),
});
const repositoryFacts = z.object({
  allow_squash_merge: z.boolean().optional(),
  allow_rebase_merge: z.boolean().optional(),
});

export interface Proposal extends Description {
  /** `owner:branch` */
  head: string;
  base: string;
}

/** Opens the branch's pull request. If one is open, updates its title and body only where they still equal `before`. */
export async function propose(
  github: GitHub,
  repository: Repository,
  proposal: Proposal,
  before: Description | undefined,
): Promise<PullRequest> {
  const pulls = `${repositoryPath(repository)}/pulls`;
  const [open] = await github.request(
    "GET",
    `${pulls}?state=open&head=${encodeURIComponent(proposal.head)}`,
    z.array(pullSchema),
  );
  const pull = open
    ? await github.request("PATCH", `${pulls}/${open.number}`, pullSchema, {
        title: open.title === before?.title ? proposal.title : undefined,
        body: open.body === before?.body ? proposal.body : undefined,
      })
    : await github.request("POST", pulls, pullSchema, proposal);
  return { repository, number: pull.number, url: pull.html_url };
}

/** Merges exactly `head`: GitHub refuses if the branch has moved. Returns the commit on the base. */
export async function mergePull(github: GitHub, { repository, number }: PullRequest, head: string): Promise<string> {
  const allowed = await github.request("GET", repositoryPath(repository), repositoryFacts);
  const method = allowed.allow_squash_merge !== false ? "squash" : allowed.allow_rebase_merge ? "rebase" : "merge";
  const path = `${repositoryPath(repository)}/pulls/${number}/merge`;
  const reply = z.object({ merged: z.boolean(), sha: z.string(), message: z.string() });
  const { merged, sha, message } = await github.request("PUT", path, reply, { sha: head, merge_method: method });
  if (merged) return sha;
  throw new VxError("github_refused", `GitHub did not merge it: ${message}`, { hint: "Look at the pull request." });
}
