import { z } from "zod";
import type { GitHub } from "./api.ts";
import { type PullRequest, repositoryPath } from "./repository.ts";
import type { FailedCheck } from "./status.ts";

export interface Comment {
  /** Unique among all three kinds of comment. */
  id: string;
  author: string;
  /** The author is the owner, a member or a collaborator, and so may have write access. */
  isInsider: boolean;
  /** `path:line`, for a comment on the diff. */
  place: string | null;
  text: string;
}

const commentSchema = z.object({
  id: z.number(),
  user: z.object({ login: z.string(), type: z.string() }).nullable(),
  author_association: z.string().optional(),
  body: z.string().nullable(),
  path: z.string().optional(),
  line: z.number().nullish(),
  state: z.string().optional(),
  pull_request_review_id: z.number().nullish(),
});
const permissionSchema = z.object({ permission: z.string() });

const LOG_TAIL = 4000;

/** What people have said on a pull request: in its conversation, in reviews and on its diff. */
export async function readComments(github: GitHub, { repository, number }: PullRequest): Promise<Comment[]> {
  const read = (path: string) => github.list(`${repositoryPath(repository)}/${path}`, commentSchema);
  // One after another, as GitHub asks, to stay clear of its secondary limits.
  const conversation = await read(`issues/${number}/comments`);
  const reviews = await read(`pulls/${number}/reviews`);
  const onDiff = await read(`pulls/${number}/comments`);
  const drafts = new Set(reviews.filter((review) => review.state === "PENDING").map((review) => review.id));
  const kinds = {
    // These keys are part of stored comment ids.
    talk: conversation,
    review: reviews.filter((review) => review.state === "CHANGES_REQUESTED" || review.state === "COMMENTED"),
    diff: onDiff.filter((comment) => !drafts.has(comment.pull_request_review_id ?? -1)),
  };
  return Object.entries(kinds).flatMap(([kind, comments]) =>
    comments.flatMap(({ id, user, author_association, body, path, line }) =>
      user?.type === "User" && body?.trim()
        ? {
            id: `${kind}-${id}`,
            author: user.login,
            isInsider: ["OWNER", "MEMBER", "COLLABORATOR"].includes(author_association ?? ""),
            place: path ? `${path}${line ? `:${line}` : ""}` : null,
            text: body,
          }
        : [],
    ),
  );
}

/**
 * A comment's `author_association` does not tell: a member or a collaborator may only be allowed to read. Undefined
 * where GitHub will not say, as to a person who works from a fork and cannot push to the repository.
 */
export async function canWrite(
  github: GitHub,
  { repository }: PullRequest,
  login: string,
): Promise<boolean | undefined> {
  const reply = await github.find(
    `${repositoryPath(repository)}/collaborators/${encodeURIComponent(login)}/permission`,
    permissionSchema,
  );
  if (reply === "forbidden") return undefined;
  return reply !== "missing" && ["admin", "write"].includes(reply.permission);
}

/** The end of a failed job's log, up to its last error. Empty where the check is no GitHub Actions job. */
export async function readJobLog(github: GitHub, { repository }: PullRequest, check: FailedCheck): Promise<string> {
  const job = check.url.match(/\/actions\/runs\/\d+\/job\/(\d+)/)?.[1];
  if (!job) return "";
  const log = (await github.text(`${repositoryPath(repository)}/actions/jobs/${job}/logs`)) ?? "";
  const end = log.indexOf("\n", log.includes("##[error]") ? log.lastIndexOf("##[error]") : log.length);
  return log
    .slice(0, end < 0 ? undefined : end)
    .slice(-2 * LOG_TAIL)
    .replace(/^\S+Z /gm, "")
    .slice(-LOG_TAIL);
}
