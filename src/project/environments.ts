import { z } from "zod";
import { type Environment, inheritable, pathVariables } from "../base/environment.ts";
import { Listeners } from "../base/listeners.ts";
import { digestOf } from "../store/id.ts";

/** Whose work something is. It is stored, so it holds only a digest of the environment, and its path variables. */
export const originSchema = z.object({
  commander: z.string().nullable(),
  digest: z.string(),
  pathVariables: z.record(z.string(), z.string()),
});
export type Origin = z.infer<typeof originSchema>;

/** These differ between two terminals, or two logins, of one person, or do not survive a shell, and matter to no soldier. */
const INCIDENTAL =
  /^((COLOR|V|I|W)?TERM.*|SSH_.*|XDG_(SESSION|SEAT|VTNR).*|DBUS_.*|GPG_TTY|WINDOWID|COLUMNS|LINES|SECURITYSESSIONID|__CF.*|(KITTY|WEZTERM|ALACRITTY|GNOME|KONSOLE|VSCODE|WT|ATUIN|STARSHIP)_.*|(NO|FORCE)_COLOR|INVOCATION_ID|JOURNAL_STREAM|PS\d|IFS|OPTIND|.*\W.*)$/;

const REMEMBERED = 500;

/** Callers' environments, held in memory only. */
export class Environments {
  /** An environment that was unknown is now known. */
  readonly learned = new Listeners();
  readonly #known = new Map<string, Environment>();

  /** The sentinel's own environment is that of the caller who started it. */
  constructor(own: Environment) {
    this.remember(own, null);
  }

  remember(callerEnv: Environment, commander: string | null): Origin {
    const env = inheritable(callerEnv);
    const digest = digestEnvironment(env);
    const keys = commander === null ? [digest] : [digest, commander];
    const isNew = keys.some((key) => !this.#known.has(key));
    for (const key of keys) this.#keep(key, env);
    if (isNew) this.learned.emit();
    return { commander, digest, pathVariables: pathVariables(env) };
  }

  /** Undefined after a restart, until that caller's next command. */
  lookUp({ commander, digest }: Origin): Environment | undefined {
    const key = commander !== null && this.#known.has(commander) ? commander : digest;
    const env = this.#known.get(key);
    if (env) this.#keep(key, env);
    return env;
  }

  /** For work that needs no keys, such as reading git or the configuration. */
  lookUpOrPaths(origin: Origin): Environment {
    return this.lookUp(origin) ?? origin.pathVariables;
  }

  #keep(key: string, env: Environment): void {
    this.#known.delete(key);
    this.#known.set(key, env);
    const [oldest] = this.#known.keys();
    if (oldest !== undefined && this.#known.size > REMEMBERED) this.#known.delete(oldest);
  }
}

function digestEnvironment(env: Environment): string {
  const entries = Object.entries(env).filter(([name]) => !INCIDENTAL.test(name));
  return digestOf(entries.sort());
}
