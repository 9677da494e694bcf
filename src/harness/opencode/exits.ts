import { existsSync, lstatSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { Git } from "../../git/git.ts";

/** The links that lead out of camps. Finding them takes 20 ms for 10,000 files, so a spare camp's are found ahead. */
export class Exits {
  readonly #ahead = new Map<string, { index: string; stamp: string; links: string[] }>();

  async findAhead(camp: string, env: Environment): Promise<void> {
    for (const known of this.#ahead.keys()) if (!existsSync(known)) this.#ahead.delete(known);
    const index = await new Git(camp, env).run(["rev-parse", "--path-format=absolute", "--git-path", "index"]);
    const stamp = stampOf(camp, index);
    this.#ahead.set(camp, { index, stamp, links: await findExits(camp, env) });
  }

  /** What was found ahead serves one soldier, and only if nothing was checked out or put at the camp's top since. */
  async take(camp: string, env: Environment): Promise<string[]> {
    const found = this.#ahead.get(camp);
    this.#ahead.delete(camp);
    return found && found.stamp === stampOf(camp, found.index) ? found.links : findExits(camp, env);
  }
}

function stampOf(...paths: string[]): string {
  return paths.map((path) => lstatSync(path, { bigint: true, throwIfNoEntry: false })?.ctimeNs).join();
}

/** The links in a camp that lead out of it, or to nothing yet. Untracked folders, such as node_modules, are not searched. */
async function findExits(camp: string, env: Environment): Promise<string[]> {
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
