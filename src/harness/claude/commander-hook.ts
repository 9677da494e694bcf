/** Recognises vx's hook entry among others, whichever version of vx wrote it. */
export const HOOK_MARK = /\bvx\W* sentinel await/;

/** `Stop` does not fire before the first turn or after a provider error, so the other two arm the wake there. */
export const HOOK_EVENTS = ["SessionStart", "Stop", "StopFailure"] as const;

/**
 * It is committed, so it names no path of one machine. The sentinel keeps a launcher under `VX_HOME` for a `PATH` that
 * has neither vx nor node. `claude -p` would not exit while a hook waits, hence the first test.
 */
export const HOOK_COMMAND = [
  '[ "$CLAUDE_CODE_SESSION_ATTENDED" = 1 ] && [ -z "$VX_TASK" ] || exit 0',
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands these
  'vx="${VX_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/vx}/bin/vx"',
  '[ -x "$vx" ] || vx=$(command -v vx) || exit 0',
  'exec "$vx" sentinel await',
].join("; ");

/** One element of `hooks.<event>` in `.claude/settings.json`. */
export const HOOK_ENTRY = {
  hooks: [
    {
      type: "command",
      command: HOOK_COMMAND,
      asyncRewake: true,
      // In seconds: the longest whole number of days that fits a 32-bit timer.
      timeout: 24 * 86_400,
      rewakeSummary: "vx has news",
      rewakeMessage: "Wake:",
    },
  ],
};
