import { isVxError, VxError } from "../base/error.ts";
import type { ModelCatalogue } from "../harness/soldier.ts";
import type { ModelChoice, RequestedAssignment } from "./assignment.ts";
import { describeLimit, earliestReset, firstUsable, type Limit, limitFor } from "./limits.ts";
import {
  type Candidate,
  exactEffort,
  expand,
  findOffers,
  formatModel,
  mustBeNamed,
  nearestEffort,
  parseModel,
  unknownModel,
} from "./models.ts";
import type { Profile, Role } from "./roles.ts";

/** The models to choose from. A harness is queried only once a chain reaches it. */
export interface ModelSources {
  harnesses: readonly string[];
  /** The soldiers' harness. Throws if there is none. */
  usualHarness(): string;
  /** Throws a VxError if that harness cannot take the task. */
  catalogue(harness: string): Promise<ModelCatalogue>;
  /** The commander's `name[#variant]`, if it runs on that harness and reports its model. */
  commanderModel(harness: string): Promise<string | undefined>;
  /** The limits now in force. */
  limits: Limit[];
}

export interface ModelRequest {
  requested: Pick<RequestedAssignment, "harness" | "model" | "effort">;
  role: Pick<Role, "name" | "mode" | "own" | "models" | "requires">;
  profile?: Pick<Profile, "name" | "own" | "models">;
}

/** Picks a model: by the flags, the person's chain, the commander's model, the built-in chain, the harness's default. */
export async function resolveModel(
  request: ModelRequest,
  sources: ModelSources,
): Promise<{ choice: ModelChoice; chain: ModelChoice[] }> {
  const chain = ownChain(request, sources) ?? (await builtInChain(request, sources));
  const { candidates, faults } = await expandChain(chain, sources, (found) =>
    found.some((candidate) => !limitFor(candidate, sources.limits)),
  );
  const [first] = candidates;
  if (!first) throw faults[0]?.error;
  // If every model is limited, pick one anyway: its failure tells the task whether to wait.
  const picked = firstUsable(candidates, sources.limits) ?? earliestReset(candidates, sources.limits)?.choice ?? first;
  const wanted = { ...picked, effort: request.requested.effort ?? picked.effort };
  const { harness, model, effort } = exactEffort(wanted, await sources.catalogue(picked.harness));
  const limit = picked === first ? undefined : limitFor(first, sources.limits);
  const passed = faults.map(({ entry }) => `${formatModel(entry)} is not available`);
  const why = [picked.why, ...passed, ...(limit ? [describeLimit(limit)] : [])].join("; ");
  return { choice: { harness, model, effort, why }, chain };
}

/** Expands a chain's entries into real models, in order, until `isEnough` returns true. */
export async function expandChain(
  chain: ModelChoice[],
  sources: Pick<ModelSources, "catalogue">,
  isEnough: (candidates: Candidate[]) => boolean,
): Promise<{ candidates: Candidate[]; faults: { entry: ModelChoice; error: VxError }[] }> {
  const candidates: Candidate[] = [];
  const faults: { entry: ModelChoice; error: VxError }[] = [];
  for (const entry of chain) {
    try {
      const catalogue = await sources.catalogue(entry.harness);
      const found = expand(entry, catalogue);
      if (found.length === 0) throw unknownModel(entry, catalogue);
      candidates.push(...found);
      if (isEnough(candidates)) break;
    } catch (error) {
      if (!isVxError(error)) throw error;
      faults.push({ entry, error });
    }
  }
  return { candidates, faults };
}

/** The chain from the flags or the configuration, still as patterns. vx adds no built-in entries to it. */
function ownChain({ requested, role, profile }: ModelRequest, sources: ModelSources): ModelChoice[] | undefined {
  const entry = (text: string, why: string): ModelChoice => {
    const { harness, name, effort } = parseModel(text, sources.harnesses);
    return { harness: harness ?? sources.usualHarness(), model: name, effort: requested.effort ?? effort, why };
  };
  const isOnRequestedHarness = ({ harness }: ModelChoice): boolean =>
    !requested.harness || harness === requested.harness;
  if (requested.model !== undefined) {
    if (requested.model.trim() === "")
      throw new VxError("usage", "--model is empty.", { hint: "See `vx models --all`." });
    const flag = entry(requested.model, "--model");
    if (isOnRequestedHarness(flag)) return [flag];
    throw new VxError("conflicting_flags", `--model names ${flag.harness}, but --harness names ${requested.harness}.`, {
      hint: "Leave out one of the two.",
    });
  }
  return [profile?.own, role.own]
    .map((own) => own?.models.map((text) => entry(text, own.why)).filter(isOnRequestedHarness))
    .find((chain) => chain?.length);
}

/** The built-in chain. It uses one harness, and only providers that the person connected or the commander uses. */
async function builtInChain({ requested, role, profile }: ModelRequest, sources: ModelSources): Promise<ModelChoice[]> {
  const harness = sources.usualHarness();
  const catalogue = await sources.catalogue(harness);
  const offered = (text: string, why: string): ModelChoice[] => {
    const { name, effort } = parseModel(text, []);
    return expand({ harness, model: name, effort: requested.effort ?? effort, why }, catalogue).map(
      ({ provider: _, ...choice }) => nearestEffort(choice, catalogue),
    );
  };
  const commanders = async (): Promise<ModelChoice[]> => {
    const model = await sources.commanderModel(harness);
    return model ? offered(model, "the commander's model") : [];
  };
  const reserved = new Set(catalogue.offers.filter(mustBeNamed).map((offer) => offer.name));
  const preferred = ({ name, models }: Pick<Role, "name" | "models">): ModelChoice[] =>
    models
      .flatMap((text) => offered(text, `the built-in chain of ${name}`))
      .filter(({ model }) => !reserved.has(model ?? ""));

  const followed = role.mode === "primary" ? await commanders() : [];
  const chain = [...followed, ...(profile ? preferred(profile) : []), ...preferred(role)];
  if (role.requires && chain.length === 0 && findOffers(role.requires, catalogue).length === 0) {
    throw new VxError(
      "role_unavailable",
      `The role ${role.name} needs a ${role.requires} model; ${harness} has none.`,
      {
        hint: `Use another role, pass --model, or run \`vx config set roles.${role.name}.models <model>\`.`,
      },
    );
  }
  const usual = catalogue.offers.find((offer) => offer.isDefault);
  const mayBeFree = usual ? mustBeNamed(usual) : reserved.size > 0;
  if (!mayBeFree) chain.push(...offered("default", `the default of ${harness}`));
  if (chain.length === 0) chain.push(...(await commanders()));
  if (chain.length === 0) chain.push(...offered("*", `a connected provider of ${harness}`).slice(0, 1));
  if (chain.length > 0) return chain.filter((a, index) => chain.findIndex((b) => a.model === b.model) === index);
  throw new VxError("no_model", `${harness} offers only free hosted models, and vx sends your code to none unasked.`, {
    hint: `Connect a provider in ${harness}, or choose one: --model ${(usual ?? catalogue.offers[0])?.name}`,
  });
}
