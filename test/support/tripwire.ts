import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { systemProgram } from "./programs.ts";
import type { World } from "./world.ts";

/**
 * Puts a `git` on the world's PATH that kills the sentinel at a chosen one of its git commands, as a crash would.
 * Other callers, such as soldiers, get plain git.
 */
export function tripwire(world: World) {
  const order = join(world.root, "tripwire");
  const calls = join(world.root, "tripwire-calls");
  const git = systemProgram("git");
  world.install(
    "git",
    `[ "$2" = gc.auto=0 ] && { read -r nth moment word also < ${order}; } 2>/dev/null || exec ${git} "$@"
case " $* " in *" $word "*) echo >> ${calls} ;; *) exec ${git} "$@" ;; esac
[ "$(wc -l < ${calls})" -ge "$nth" ] && rm ${order} 2>/dev/null || exec ${git} "$@"
[ -z "$also" ] || kill -9 "$(cat "$also")"
case $moment in
  before) kill -9 $PPID ;;
  after) ${git} "$@" >/dev/null 2>&1; kill -9 $PPID ;;
  during) kill -9 $PPID; sleep 1; exec ${git} "$@" >/dev/null 2>&1 ;;
esac`,
  );
  return {
    /**
     * At the `nth` command from now that has `word` in it. `during`: the command goes on for a while, orphaned.
     * `also` is a file with the id of another process to kill.
     */
    set(moment: "before" | "during" | "after", { nth = 1, word = "-c", also = "" } = {}) {
      writeFileSync(calls, "");
      writeFileSync(order, `${nth} ${moment} ${word} ${also}\n`);
    },
    /** Whether it went off. */
    clear() {
      const wentOff = !existsSync(order);
      rmSync(order, { force: true });
      return wentOff;
    },
  };
}
