import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import { closestName } from "../config/suggest.ts";
import { matches } from "../harness/rules.ts";
import type { ModelCatalogue, ModelOffer } from "../harness/soldier.ts";
import type { ModelChoice } from "./assignment.ts";
import { FAMILY_NAMES, inFamily, mayExist, newestFirst } from "./families.ts";

/** `[harness:]name[#variant]`, taken apart. A null name is the harness's default. */
export interface ModelName {
  harness: string | null;
  name: string | null;
  effort: string | null;
}

/** A model that a harness really has. */
export interface Candidate extends ModelChoice {
  /** What a rate limit or quota applies to. */
  provider: string;
}

/** Only a known harness counts as a prefix, since names have colons too: `ollama/qwen3.5:9b`. */
export function parseModel(text: string, harnesses: readonly string[]): ModelName {
  const colon = text.indexOf(":");
  const prefix = text.slice(0, Math.max(colon, 0)).trim().toLowerCase();
  const harness = harnesses.includes(prefix) ? prefix : null;
  const rest = harness ? text.slice(colon + 1) : text;
  const mark = rest.includes("#") ? rest.lastIndexOf("#") : rest.length;
  const name = rest.slice(0, mark).trim();
  return { harness, name: /^(default)?$/i.test(name) ? null : name, effort: rest.slice(mark + 1).trim() || null };
}

export function formatModel({ harness, model, effort }: Omit<ModelChoice, "why">): string {
  return `${harness}:${model ?? "default"}${effort ? `#${effort}` : ""}`;
}

/**
 * Caches searches by list: a router offers hundreds of models, and an adapter returns the same array until it changes.
 */
const searches = new WeakMap<ModelOffer[], Map<string, ModelOffer[]>>();

/** What a name, pattern or family stands for: each provider's newest match, the default model's provider first. */
export function findOffers(name: string, { offers }: ModelCatalogue): ModelOffer[] {
  const known = searches.get(offers) ?? new Map<string, ModelOffer[]>();
  const found = known.get(name) ?? search(name, offers);
  searches.set(offers, known.set(name, found));
  return found;
}

function search(name: string, offers: ModelOffer[]): ModelOffer[] {
  const wanted = name.toLowerCase();
  const exact = offers.find((offer) => offer.name === name) ?? offers.find((o) => o.name.toLowerCase() === wanted);
  if (exact) return [exact];
  const isVague = wanted.includes("*") || FAMILY_NAMES.includes(wanted);
  const isAskedFor = (offer: ModelOffer): boolean =>
    !isVague || !mustBeNamed(offer) || wanted.startsWith(`${offer.provider.toLowerCase()}/`);
  const fits = (model: string): boolean =>
    FAMILY_NAMES.includes(wanted) ? inFamily(wanted, model) : matches(wanted, model) || matches(`*/${wanted}`, model);
  const usual = offers.find((offer) => offer.isDefault)?.provider;
  const found = offers
    .filter((offer) => fits(offer.name.toLowerCase()) && isAskedFor(offer))
    .sort((a, b) => Number(b.provider === usual) - Number(a.provider === usual) || newestFirst(a.name, b.name));
  return found.filter((offer, index) => found.findIndex(({ provider }) => provider === offer.provider) === index);
}

/**
 * Whether vx uses this model only when asked to: its provider is not connected, or it is free and may keep the prompts.
 */
export function mustBeNamed(offer: ModelOffer): boolean {
  return !offer.connected || /[:-]free$/i.test(offer.name);
}

/**
 * A key that is exported beside `<PROVIDER>_BASE_URL` is for a gateway. A harness may take the key and ignore the
 * address, so that provider counts as connected only where the harness uses it by default.
 */
export function withoutGatewayKeys(catalogue: ModelCatalogue, env: Environment): ModelCatalogue {
  const usual = catalogue.offers.find((offer) => offer.isDefault)?.provider;
  const isBorrowed = ({ provider }: ModelOffer): boolean =>
    usual !== undefined && provider !== usual && Boolean(env[`${provider.toUpperCase()}_BASE_URL`]);
  if (!catalogue.offers.some(isBorrowed)) return catalogue;
  const offers = catalogue.offers.map((offer) => (isBorrowed(offer) ? { ...offer, connected: false } : offer));
  return { ...catalogue, offers };
}

/** The models that one entry of a chain stands for. Its effort is left as written. */
export function expand(entry: ModelChoice, catalogue: ModelCatalogue): Candidate[] {
  const usual = catalogue.offers.find((offer) => offer.isDefault);
  const offers = entry.model === null ? (usual ? [usual] : []) : findOffers(entry.model, catalogue);
  if (offers.length > 0) return offers.map(({ name, provider }) => ({ ...entry, model: name, provider }));
  const isLiteral = (name: string): boolean => /^[^*\s-][^*\s]*$/.test(name) && !FAMILY_NAMES.includes(name);
  const provider = usual?.provider ?? entry.harness;
  const listed = catalogue.offers.map(({ name }) => name);
  const passes =
    entry.model === null || (catalogue.open && isLiteral(entry.model) && mayExist(entry.model, provider, listed));
  return passes ? [{ ...entry, provider }] : [];
}

/** The efforts that a model takes, or undefined where the harness does not list the model. */
function variantsOf(choice: ModelChoice, catalogue: ModelCatalogue): string[] | undefined {
  return catalogue.offers.find((offer) => offer.name === choice.model)?.variants;
}

const NEXT_BEST_EFFORTS = new Map([["max", ["xhigh", "high"]]]);

/** For an effort that vx prefers: the nearest that the model has, or none. */
export function nearestEffort<Choice extends ModelChoice>(choice: Choice, catalogue: ModelCatalogue): Choice {
  const variants = variantsOf(choice, catalogue);
  if (choice.effort === null || !variants) return choice;
  const wanted = [choice.effort, ...(NEXT_BEST_EFFORTS.get(choice.effort) ?? [])];
  return { ...choice, effort: wanted.find((effort) => variants.includes(effort)) ?? null };
}

/** For an effort that the person named: that one, or an error. */
export function exactEffort(choice: Candidate, catalogue: ModelCatalogue): Candidate {
  const variants = variantsOf(choice, catalogue);
  if (choice.effort === null || !variants) return choice;
  const effort = variants.find((variant) => variant.toLowerCase() === choice.effort?.toLowerCase());
  if (effort) return { ...choice, effort };
  const model = formatModel({ ...choice, effort: null });
  throw new VxError("unknown_effort", `${model} has no effort "${oneLine(choice.effort, 60)}".`, {
    hint: variants.length > 0 ? `Use one of: ${variants.join(", ")}.` : "This model takes no effort; leave it out.",
  });
}

const MOST_LISTED = 20;

export function unknownModel(entry: ModelChoice, { offers }: ModelCatalogue): VxError {
  const names = offers.toSorted((a, b) => Number(b.connected) - Number(a.connected)).map((offer) => offer.name);
  const closest = closestName(entry.model ?? "", names);
  const more = names.length > MOST_LISTED ? `, and ${names.length - MOST_LISTED} more: see \`vx models --all\`` : "";
  const list = `It offers: ${names.slice(0, MOST_LISTED).join(", ")}${more}.`;
  const name = oneLine(entry.model ?? "default", 100);
  return new VxError("unknown_model", `${entry.harness} has no model "${name}" (${entry.why}).`, {
    hint:
      names.length === 0
        ? `Connect a provider in ${entry.harness}.`
        : `${closest ? `Did you mean "${closest}"? ` : ""}${list}`,
  });
}
