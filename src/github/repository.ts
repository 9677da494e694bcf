import { z } from "zod";

const repositorySchema = z.object({ host: z.string(), owner: z.string(), name: z.string() });
export type Repository = z.infer<typeof repositorySchema>;

export const pullRequestSchema = z.object({ repository: repositorySchema, number: z.number(), url: z.string() });
export type PullRequest = z.infer<typeof pullRequestSchema>;

export const descriptionSchema = z.object({ title: z.string(), body: z.string() });
export type Description = z.infer<typeof descriptionSchema>;

const WITH_SCHEME = /^(?:https?|ssh|git):\/\/(?:[^@/]+@)?(\w[\w.-]*)(?::\d+)?\/([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/;
const LIKE_SCP = /^(?:[^@/]+@)?(\w[\w.-]*):\/?([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/;

/** The `host/owner/name` that a remote's URL names. Whether that host is a GitHub is for `gh` to say. */
export function parseRemoteUrl(url: string): Repository | undefined {
  const [, host, owner, name] = url.match(WITH_SCHEME) ?? url.match(LIKE_SCP) ?? [];
  if (!host || !owner || !name) return undefined;
  return { host: host.toLowerCase().replace(/^(ssh|www)\.github\.com$/, "github.com"), owner, name };
}

export function repositoryPath({ owner, name }: Repository): string {
  return `repos/${owner}/${name}`;
}
