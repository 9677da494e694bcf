import { z } from "zod";
import type { GitHub } from "./api.ts";
import type { PullRequest } from "./repository.ts";

export interface FailedCheck {
  name: string;
  summary: string;
  url: string;
}

export interface PullStatus {
  state: "open" | "closed" | "merged";
  head: string;
  mergeCommit: string | null;
  updatedAt: string;
  isDraft: boolean;
  hasConflicts: boolean;
  checks: "none" | "pending" | "passed" | "failed";
  failures: FailedCheck[];
}

const FIELDS = `fragment status on PullRequest {
  state isDraft mergeable headRefOid updatedAt mergeCommit { oid }
  commits(last: 1) { nodes { commit { statusCheckRollup { state contexts(first: 100) { nodes {
    ... on CheckRun { name conclusion summary: title url: detailsUrl }
    ... on StatusContext { name: context state summary: description url: targetUrl }
  } } } } } }
}`;

const text = z.string().nullish();
const contextSchema = z.object({
  name: z.string(),
  conclusion: text,
  state: text,
  summary: text,
  url: text,
});
const rollupSchema = z.object({ state: z.string(), contexts: z.object({ nodes: z.array(contextSchema.nullable()) }) });
const statusSchema = z.object({
  state: z.enum(["OPEN", "CLOSED", "MERGED"]),
  isDraft: z.boolean(),
  mergeable: z.string(),
  headRefOid: z.string(),
  updatedAt: z.string(),
  mergeCommit: z.object({ oid: z.string() }).nullable(),
  commits: z.object({ nodes: z.array(z.object({ commit: z.object({ statusCheckRollup: rollupSchema.nullable() }) })) }),
});
const dataSchema = z.record(z.string(), z.object({ pullRequest: statusSchema.nullable() }).nullable());

const FAILED = ["FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"];
const BATCH = 40;

/** The state of many pull requests on one host, in one request for each forty. Undefined for one that is gone. */
export async function readStatuses(github: GitHub, pulls: PullRequest[]): Promise<(PullStatus | undefined)[]> {
  if (pulls.length === 0) return [];
  const batch = pulls.slice(0, BATCH);
  const parts = batch.map(
    ({ repository: { owner, name }, number }, index) =>
      `p${index}: repository(owner: ${JSON.stringify(owner)}, name: ${JSON.stringify(name)}) { pullRequest(number: ${number}) { ...status } }`,
  );
  const data = await github.query(`query {\n${parts.join("\n")}\n}\n${FIELDS}`, dataSchema);
  const statuses = batch
    .map((_, index) => data[`p${index}`]?.pullRequest)
    .map((pull) => (pull ? toStatus(pull) : undefined));
  return [...statuses, ...(await readStatuses(github, pulls.slice(BATCH)))];
}

function toStatus(pull: z.infer<typeof statusSchema>): PullStatus {
  const rollup = pull.commits.nodes[0]?.commit.statusCheckRollup;
  const failures = (rollup?.contexts.nodes ?? []).flatMap((context) =>
    context && FAILED.includes(context.conclusion ?? context.state ?? "")
      ? { name: context.name, summary: context.summary ?? "", url: context.url ?? "" }
      : [],
  );
  return {
    state: ({ OPEN: "open", CLOSED: "closed", MERGED: "merged" } as const)[pull.state],
    head: pull.headRefOid,
    mergeCommit: pull.mergeCommit?.oid ?? null,
    updatedAt: pull.updatedAt,
    isDraft: pull.isDraft,
    hasConflicts: pull.mergeable === "CONFLICTING",
    checks: !rollup
      ? "none"
      : rollup.state === "SUCCESS"
        ? "passed"
        : FAILED.includes(rollup.state)
          ? "failed"
          : "pending",
    failures,
  };
}
