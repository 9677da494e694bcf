import { claudeSetup } from "./claude/setup.ts";
import { codexSetup } from "./codex/setup.ts";
import { opencodeSetup } from "./opencode/setup.ts";
import { piSetup } from "./pi/setup.ts";
import type { BuiltInHarness } from "./registry.ts";
import type { HarnessSetup } from "./setup.ts";

export const SETUPS: Record<BuiltInHarness, HarnessSetup> = {
  claude: claudeSetup,
  opencode: opencodeSetup,
  codex: codexSetup,
  pi: piSetup,
};
