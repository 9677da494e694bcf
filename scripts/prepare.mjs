// Makes the package ready to run or pack. npm runs it after `npm install`, before `npm pack`, and to install from git.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join, resolve, sep } from "node:path";

const root = resolve(import.meta.dirname, "..");
const { env } = process;

// To install from git, npm clones into its cache and runs `npm install` there. That inner command inherits `--global`,
// so instead of installing the build tools it links the clone into the global folder (npm 10 and 11).
if (!existsSync(join(root, "node_modules", "esbuild"))) {
  const local = ["--global=false", "--location=project", `--prefix=${root}`];
  const quiet = ["--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync("npm", ["ci", "--include=dev", "--include=optional", ...local, ...quiet], { stdio: "inherit" });
}

// The outer command would then unpack vx through that link, and delete it along with the clone.
if (env.npm_config_global_prefix && env.npm_config_cache && !env._PACOTE_NO_PREPARE_) {
  const installed = join(env.npm_config_global_prefix, "lib", "node_modules", env.npm_package_name);
  const isLinkToHere =
    existsSync(installed) && lstatSync(installed).isSymbolicLink() && realpathSync(installed) === root;
  if (isLinkToHere && root.startsWith(realpathSync(env.npm_config_cache) + sep)) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}

await import("./build.mjs");
await import("./notices.mjs");
