import { existsSync, lstatSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { Git } from "../../git/git.ts";

/** Finds symlinks that lead out of a camp. That takes 20 ms for 10,000 files, so spare camps are scanned in advance. */
export class EscapingLinks {
  readonly #ahead = new Map<string, { index: string; stamp: string; links: string[] }>();

  async scanAhead(camp: string, env: Environment): Promise<void> {
    for (const known of this.#ahead.keys()) if (!existsSync(known)) this.#ahead.delete(known);
    const index = await new Git(camp, env).run(["rev-parse", "--path-format=absolute", "--git-path", "index"]);
    const stamp = stampOf(camp, index);
    this.#ahead.set(camp, { index, stamp, links: await findEscapingLinks(camp, env) });
  }

  /**
   * Returns a camp's links. An advance scan is used once, and only if the index and the camp's root are unchanged
   * since.
   */
  async take(camp: string, env: Environment): Promise<string[]> {
    const found = this.#ahead.get(camp);
    this.#ahead.delete(camp);
    return found && found.stamp === stampOf(camp, found.index) ? found.links : findEscapingLinks(camp, env);
  }
}

function stampOf(...paths: string[]): string {
  return paths.map((path) => lstatSync(path, { bigint: true, throwIfNoEntry: false })?.ctimeNs).join();
}

/** The links in a camp that lead out of it, or to nothing yet. Untracked folders, such as node_modules, are not searched. */
async function findEscapingLinks(camp: string, env: Environment): Promise<string[]> {
  const listing = await new Git(camp, env).run(["ls-files", "-z", "-t", "--stage", "--others", "--directory"]);
  const inside = `${realpathSync(camp)}/`;
  const links = [...listing.matchAll(/(?:^|\0)(?:[A-Z] 120000 [^\t]*\t|\? )([^\0]*?)\/?(?=\0)/g)]
    .map(([, path = ""]) => path)
    .filter((path) => lstatSync(join(camp, path), { throwIfNoEntry: false })?.isSymbolicLink());
  return links.filter((link) => {
    const path = join(camp, link);
    return !existsSync(path) || !`${realpathSync(path)}/`.startsWith(inside);
  });
}
