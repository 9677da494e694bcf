import { z } from "zod";
import type { ModelCatalogue, SoldierSpec } from "../soldier.ts";
import type { Service } from "./service.ts";
import { modelName } from "./transcript.ts";
import { inDirectory, type ModelRef } from "./wire.ts";

const modelSchema = z.object({
  providerID: z.string(),
  id: z.string(),
  enabled: z.boolean(),
  variants: z.array(z.object({ id: z.string(), body: z.object({ temperature: z.unknown().optional() }).optional() })),
});
type Model = z.infer<typeof modelSchema>;

/** The reply holds each provider's API key. vx reads only whether it is OpenCode's public one. */
const providerSchema = z.object({
  id: z.string(),
  settings: z
    .object({ apiKey: z.literal("public") })
    .optional()
    .catch(undefined),
});

interface Listing {
  catalogue: ModelCatalogue;
  models: Model[];
}

/** A list older than this is still used, and replaced in the background. */
const FRESH_FOR = 60_000;

/** The models of one service. A project's own configuration may add some, so they are listed by directory. */
export class Models {
  readonly #service: Service;
  readonly #listings = new Map<string, { at: number; listing: Promise<Listing> }>();
  #latest: Listing | undefined;

  constructor(service: Service) {
    this.#service = service;
  }

  async catalogue(directory: string, fresh = false): Promise<ModelCatalogue> {
    const kept = fresh ? undefined : this.#listings.get(directory);
    if (kept && Date.now() - kept.at > FRESH_FOR) {
      kept.at = Date.now();
      this.#read(directory).then(
        (listing) => Object.assign(kept, { listing: Promise.resolve(listing) }),
        () => {},
      );
    }
    const entry = kept ?? { at: Date.now(), listing: this.#read(directory) };
    this.#listings.set(directory, entry);
    try {
      this.#latest = await entry.listing;
      return this.#latest.catalogue;
    } catch (error) {
      this.#listings.delete(directory);
      throw error;
    }
  }

  /** What to ask for when making this soldier's session. Undefined leaves it to OpenCode. */
  async choose({ model, effort, temperature, camp }: SoldierSpec): Promise<ModelRef | undefined> {
    if (model === null && effort === null && temperature === null) return undefined;
    // The default model is the project's own, so no other directory's list can tell it.
    const [providerID = "", ...rest] = model?.split("/") ?? [];
    const named = { providerID, id: rest.join("/") };
    const ref = model === null ? await this.#preferred(camp.path) : named;
    if (!ref) return undefined;
    // A session has no temperature of its own, but a variant that the person has configured may have the same one.
    const variants = this.#latest?.models.find((known) => modelName(known) === modelName(ref))?.variants;
    const variant =
      effort ?? variants?.find(({ body }) => temperature !== null && body?.temperature === temperature)?.id;
    return model === null && variant === undefined ? undefined : { providerID: ref.providerID, id: ref.id, variant };
  }

  #preferred(directory: string): Promise<Model | null | undefined> {
    return this.#service.get(`/model/default${inDirectory(directory)}`, modelSchema.nullish());
  }

  async #read(directory: string): Promise<Listing> {
    const query = inDirectory(directory);
    const [all, providers, preferred] = await Promise.all([
      this.#service.get(`/model${query}`, z.array(modelSchema)),
      this.#service.get(`/provider${query}`, z.array(providerSchema)),
      this.#preferred(directory),
    ]);
    const models = all.filter(({ enabled }) => enabled);
    const offers = models.map((model) => ({
      name: modelName(model),
      provider: model.providerID,
      variants: model.variants.map(({ id }) => id),
      connected: !providers.some(({ id, settings }) => id === model.providerID && settings),
      isDefault: !!preferred && modelName(preferred) === modelName(model),
    }));
    return { catalogue: { offers, open: false }, models };
  }
}
