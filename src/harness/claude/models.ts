import { queryHarness } from "../detached/program.ts";
import type { ModelCatalogue, Site } from "../soldier.ts";
import { HEADLESS, type Listing, listingSchema } from "./wire.ts";

const QUIET = ["--strict-mcp-config", "--no-session-persistence", '--settings={"disableAllHooks":true}'];

export async function models(program: string, site: Site): Promise<ModelCatalogue> {
  const requests = ["initialize", "get_settings"].map((subtype) => ({
    type: "control_request",
    request_id: subtype,
    request: { subtype },
  }));
  const replies = new Map<string, Listing>();
  await queryHarness([program, ...HEADLESS, ...QUIET], site, requests, (line) => {
    const reply = listingSchema.safeParse(line).data?.response;
    if (reply) replies.set(reply.request_id, reply.response);
    return replies.size === requests.length || undefined;
  });
  const listed = replies.get("initialize")?.models ?? [];
  const { applied, effective } = replies.get("get_settings") ?? {};
  const standard = listed.find(({ value }) => value === "default");
  // The entry called `default` is the account's, whatever model the person has set.
  const usual = applied?.model ?? standard?.resolvedModel;
  const address = effective?.env.ANTHROPIC_BASE_URL ?? site.env.ANTHROPIC_BASE_URL;
  const route = applied?.apiProvider ?? "firstParty";
  const provider = route !== "firstParty" ? route : address ? "gateway" : "anthropic";
  // A gateway whose usual model is another vendor's may have no Claude at all.
  const servesClaude = provider !== "gateway" || !usual || usual.includes("claude");
  const byName = new Map(
    listed
      .filter(({ value }) => value !== "default")
      .flatMap((model) => [model.value, model.resolvedModel ?? model.value].map((name) => [name, model] as const)),
  );
  if (usual && standard && !byName.has(usual)) byName.set(usual, { ...standard, resolvedModel: usual });
  const offers = [...byName].map(([name, { resolvedModel = name, supportedEffortLevels }]) => ({
    name,
    provider,
    variants: supportedEffortLevels,
    connected: servesClaude || !resolvedModel.startsWith("claude-"),
    isDefault: name === usual,
  }));
  return { offers, open: true };
}
