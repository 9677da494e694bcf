// Builds dist/. The client and the sentinel are CommonJS, which src/base/loader.ts can cache.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { build } from "esbuild";

const root = resolve(import.meta.dirname, "..");
const source = join(root, "src");
const dist = join(root, "dist");
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const stamp = { version, builtAt: Date.now() };

const shared = {
  absWorkingDir: root,
  outdir: dist,
  bundle: true,
  platform: "node",
  target: "node20.19",
  minifySyntax: true,
  minifyWhitespace: true,
  legalComments: "none",
  // Packages such as jsonc-parser have a UMD `main` that cannot be bundled.
  mainFields: ["module", "main"],
  logLevel: "warning",
  define: { VX_BUILD: JSON.stringify(stamp) },
};

const commonJs = {
  ...shared,
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  supported: { "dynamic-import": false },
  define: { ...shared.define, "import.meta.dirname": "__dirname" },
};

const large = { "sentinel-core": "src/sentinel/sentinel.ts" };

// Only the sentinel downloads, and undici would be a third of what `doctor` and `init` compile.
const noDownload = plugin("no-download", (bundler) =>
  bundler.onResolve({ filter: /^undici$/ }, ({ path }) => ({ path, external: true })),
);

// What the client loads with import() becomes a bundle of its own, so that simple commands never read it.
const lazyCommands = plugin("lazy-commands", (bundler) =>
  bundler.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
    if (kind !== "dynamic-import") return undefined;
    const file = resolve(resolveDir, path);
    const name = relative(source, file).replace(/\.ts$/, "").replaceAll("/", "-");
    large[name] = file;
    return { path: `./${name}.cjs`, external: true };
  }),
);

// commander and the launcher import child_process, which few commands use and which costs each a millisecond.
const lazyChildProcess = plugin("lazy-child-process", (bundler) => {
  const getter = (name) => `get ${name}() { return process.getBuiltinModule("child_process").${name}; }`;
  const contents = `module.exports = { ${["spawn", "spawnSync", "execFile", "execFileSync"].map(getter)} };`;
  bundler.onResolve({ filter: /^node:child_process$/ }, ({ path }) => ({ path, namespace: "lazy" }));
  bundler.onLoad({ filter: /./, namespace: "lazy" }, () => ({ contents }));
});

// zod names all of its translations, which are half of its size.
const englishOnly = plugin("english-only", (bundler) =>
  bundler.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({
    contents: 'export { default as en } from "./en.js";',
  })),
);

// Programs that run inside or beside a harness: src/**/NAME.entry.ts becomes dist/NAME.mjs.
const companions = readdirSync(source, { recursive: true })
  .filter((file) => file.endsWith(".entry.ts"))
  .map((file) => ({ in: join(source, file), out: basename(file, ".entry.ts") }));

rmSync(dist, { recursive: true, force: true });
await build({
  ...commonJs,
  entryPoints: { vx: "src/cli/boot.ts", client: "src/cli/main.ts", sentinel: "src/sentinel/boot.ts" },
  plugins: [lazyCommands, lazyChildProcess],
});
const { "sentinel-core": core, ...commands } = large;
await Promise.all([
  build({ ...commonJs, entryPoints: { "sentinel-core": core }, plugins: [englishOnly] }),
  build({ ...commonJs, entryPoints: commands, plugins: [englishOnly, noDownload] }),
  build({
    ...shared,
    entryPoints: companions,
    outExtension: { ".js": ".mjs" },
    format: "esm",
    splitting: true,
    plugins: [englishOnly],
    // Bundled CommonJS packages expect it.
    banner: { js: 'import{createRequire as vxRequire}from"node:module";const require=vxRequire(import.meta.url);' },
  }),
  import("./build-web.mjs"),
]);
// esbuild leaves regular expressions as written, and one wide character doubles a whole bundle's size in memory.
for (const name of ["client", "sentinel-core"]) {
  const path = join(dist, `${name}.cjs`);
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  writeFileSync(path, readFileSync(path, "utf8").replace(/[\u0080-\uffff]/g, escaped));
}
writeFileSync(join(dist, "build.json"), JSON.stringify(stamp));

function plugin(name, setup) {
  return { name, setup };
}
