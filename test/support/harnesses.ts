import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { harnessModules } from "./prepare.ts";
import { quote } from "./steps.ts";

/** `opencode` is 2.x and `opencode1` is 1.x. */
export type HarnessName = "opencode" | "opencode1" | "claude" | "codex" | "pi";

/** What points one harness at the scripted model and keeps it off the network. */
export interface HarnessSetup {
  /** A binary to link to, or the body of a shell script. */
  program: { link: string } | { script: string };
  /** By path under `HOME`. */
  files: Record<string, string>;
  env: Record<string, string>;
}

/** Made up. A test can look for it to prove that no secret was written down. */
export const MODEL_KEY = "sk-ant-made-up-00000000000000000000";

const pinned = (path: string) => join(harnessModules, path);
const json = (value: object) => JSON.stringify(value, null, 2);

const OPENCODE_OFFLINE = {
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_FREE_MODELS: "1",
};

const PLUGIN_PACKAGE = { dependencies: { "@opencode-ai/plugin": "1.19.5" } };

export const harnessSetups: Record<HarnessName, (url: string) => HarnessSetup | Promise<HarnessSetup>> = {
  opencode: async (url) => ({
    program: { link: pinned("@opencode/cli/bin/opencode.exe") },
    env: OPENCODE_OFFLINE,
    files: {
      ".config/opencode/service.json": json({ port: await freePort() }),
      ".config/opencode/opencode.json": json({
        model: "mock/m1",
        update: "disable",
        // Claude Code's made-up key is in the same environment, and would switch on Anthropic's real address.
        policies: [{ action: "provider.use", resource: "anthropic", effect: "deny" }],
        snapshots: false,
        lsp: false,
        formatter: false,
        providers: {
          mock: {
            package: "aisdk:@ai-sdk/openai-compatible",
            settings: { baseURL: `${url}/v1`, apiKey: MODEL_KEY },
            models: {
              m1: {
                variants: [
                  { id: "high", body: { reasoning_effort: "high" } },
                  { id: "cold", body: { temperature: 0.1 } },
                ],
              },
              m2: {},
              priced: { cost: { input: 1000, output: 1000 } },
            },
          },
        },
      }),
    },
  }),

  opencode1: (url) => ({
    // The two versions cannot read each other's configuration or database.
    program: {
      script: `export XDG_CONFIG_HOME="$HOME/.opencode1/config" XDG_DATA_HOME="$HOME/.opencode1/data"
exec ${quote(pinned("opencode-ai/bin/opencode.exe"))} "$@"`,
    },
    env: { ...OPENCODE_OFFLINE, OPENCODE_DISABLE_DEFAULT_PLUGINS: "1", OPENCODE_DISABLE_LSP_DOWNLOAD: "1" },
    files: {
      // Without these it tries to install its plugin package at each start.
      ".opencode1/config/opencode/node_modules/.keep": "",
      ".opencode1/config/opencode/package.json": json(PLUGIN_PACKAGE),
      ".opencode1/config/opencode/package-lock.json": json({ lockfileVersion: 3, packages: { "": PLUGIN_PACKAGE } }),
      ".opencode1/config/opencode/opencode.json": json({
        model: "mock/m1",
        enabled_providers: ["mock"],
        autoupdate: false,
        share: "disabled",
        snapshot: false,
        lsp: false,
        formatter: false,
        provider: {
          mock: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: MODEL_KEY },
            models: { m1: {}, m2: {}, priced: { cost: { input: 1000, output: 1000 } } },
          },
        },
      }),
    },
  }),

  claude: (url) => ({
    program: { link: pinned("@anthropic-ai/claude-code/bin/claude.exe") },
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: MODEL_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
      DISABLE_AUTOUPDATER: "1",
    },
    files: {
      ".claude.json": json({
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [MODEL_KEY.slice(-20)], rejected: [] },
        projects: {},
      }),
    },
  }),

  codex: (url) => ({
    program: { link: pinned("@openai/codex/bin/codex.js") },
    env: { MOCK_KEY: MODEL_KEY },
    files: {
      ".codex/config.toml": `model = "scripted"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
sandbox_workspace_write.exclude_slash_tmp = true
sandbox_workspace_write.exclude_tmpdir_env_var = true

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = 0
`,
    },
  }),

  pi: (url) => ({
    // Pi needs a newer Node than vx does. Claude Code's key would switch on Anthropic's real address.
    program: {
      script: `unset ANTHROPIC_API_KEY ANTHROPIC_BASE_URL
exec ${quote(pinned("node/bin/node"))} ${quote(pinned("@earendil-works/pi-coding-agent/dist/bundle/cli.js"))} "$@"`,
    },
    env: { PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" },
    files: {
      ".pi/agent/settings.json": json({
        defaultProvider: "mock",
        defaultModel: "scripted",
        retry: { baseDelayMs: 10 },
      }),
      ".pi/agent/models.json": json({
        providers: {
          mock: {
            baseUrl: url,
            api: "anthropic-messages",
            apiKey: MODEL_KEY,
            models: [
              { id: "scripted" },
              { id: "m2" },
              { id: "priced", cost: { input: 1000, output: 1000, cacheRead: 0, cacheWrite: 0 } },
            ],
          },
        },
      }),
    },
  }),
};

/** Below the range that the system hands out, so that no other socket takes it while the service is down. */
async function freePort(): Promise<number> {
  const port = 10_000 + Math.floor(Math.random() * 20_000);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch {
    return freePort();
  }
  await once(server.close(), "close");
  return port;
}
