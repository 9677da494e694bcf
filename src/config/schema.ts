/** The configuration with all layers merged and every default filled in. Durations are in milliseconds. */
// SEAM: derive this from the zod schema.
export interface Config {
  commanders: string[];
  harness?: string;
  acp: Record<string, { command: string[] }>;
  maxSoldiers: number;
  camp: { setup?: string; setupInputs: string[]; copy: string[]; spares: number };
  checks: Record<string, string>;
  /** For each check and for `camp.setup`. */
  commandTimeout: number;
  budget: { task: number; day?: number; taskTokens: number; dayTokens?: number };
  notify?: string;
  automation: boolean;
  ponytail: "off" | "lite" | "full" | "ultra";
  /** `silentAfter`: how long a soldier may be silent, outside a tool call, before its commander is told. */
  wake: { typeAfter: number; silentAfter: number };
}
