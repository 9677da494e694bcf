/** A process's variables. They may hold secrets, so they are never logged or stored. */
export type Environment = Readonly<Record<string, string>>;

/** Set in every soldier's environment to its task's id. It also marks the processes that the soldier started. */
export const TASK_VARIABLE = "VX_TASK";

/** They name one agent session or one pane, so they are false in any other program that inherits them. */
const SESSION_VARIABLES =
  /^(OPENCODE|OPENCODE_(SESSION_ID|PID|TERMINAL)|AGENT|AI_AGENT|CLAUDECODE|CLAUDE_(PID|PROJECT_DIR|EFFORT|ENV_FILE)|CLAUDE_CODE_(SESSION_.*|CHILD_SESSION|ENTRYPOINT|EXECPATH|MESSAGING_.*|SSE_PORT)|CODEX_(THREAD_ID|SESSION_ID|VERSION|CI|SANDBOX.*)|PI_(SESSION_.*|CODING_AGENT|PROVIDER|MODEL|REASONING_LEVEL)|TMUX|TMUX_PANE|HERDR_(ENV|PANE_ID|TAB_ID|WORKSPACE_ID)|VX_(TASK|PORT|SOLDIER|ORDERS|RUN))$/;

/** They tie a process to the caller's directory or repository, as inside a git hook. */
const DIRECTORY_VARIABLES = /^(_|PWD|OLDPWD|SHLVL|GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY))$/;

/** They say where programs and their files are, and hold no secret. */
const PATH_VARIABLES =
  /^(PATH|HOME|USER|LANG|TMPDIR|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|XDG_RUNTIME_DIR|VX_(HOME|CONFIG)|CODEX_HOME|CLAUDE_CONFIG_DIR|PI_CODING_AGENT_DIR|OPENCODE_(CONFIG|CONFIG_DIR|DB|DISABLE_[A-Z_]+)|HERDR_SOCKET_PATH|TMUX_TMPDIR)$/;

export function currentEnvironment(): Environment {
  return { ...process.env } as Environment;
}

/** What another program may inherit from a caller: its keys and `PATH`, but not its session, pane or directory. */
export function inheritable(env: Environment): Environment {
  return filter(env, (name) => !SESSION_VARIABLES.test(name) && !DIRECTORY_VARIABLES.test(name));
}

/** The only part of an environment that may be stored. It is enough to find a caller's programs and services again. */
export function pathVariables(env: Environment): Environment {
  return filter(env, (name) => PATH_VARIABLES.test(name));
}

function filter(env: Environment, keep: (name: string) => boolean): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => keep(name)));
}
