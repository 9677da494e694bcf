// Builds dist/: the client as one small CommonJS file, and all else as ES modules that share chunks.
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
  bundle: true,
  platform: "node",
  target: "node20.19",
  minifySyntax: true,
  minifyWhitespace: true,
  // Packages such as jsonc-parser have a UMD `main` that cannot be bundled.
  mainFields: ["module", "main"],
  logLevel: "warning",
  define: { VX_BUILD: JSON.stringify(stamp) },
};

// Programs of their own: src/**/NAME.entry.ts becomes dist/NAME.mjs.
const entryPoints = Object.fromEntries(
  readdirSync(source, { recursive: true })
    .filter((file) => file.endsWith(".entry.ts"))
    .map((file) => [basename(file, ".entry.ts"), join(source, file)]),
);

// What the client loads with import() stays out of its bundle, so that simple commands never parse it.
const lazyImports = {
  name: "lazy-imports",
  setup(client) {
    client.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
      if (kind !== "dynamic-import") return undefined;
      const file = resolve(resolveDir, path);
      const name = relative(source, file).replace(/\.ts$/, "").replaceAll("/", "-");
      entryPoints[name] = file;
      return { path: `./${name}.mjs`, external: true };
    });
  },
};

// zod names all of its translations, which are half of its size.
const englishOnly = {
  name: "english-only",
  setup(bundler) {
    bundler.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};

rmSync(dist, { recursive: true, force: true });
await build({
  ...shared,
  entryPoints: ["src/cli/main.ts"],
  outfile: join(dist, "vx.cjs"),
  format: "cjs",
  define: { ...shared.define, "import.meta.dirname": "__dirname" },
  plugins: [lazyImports],
});
await build({
  ...shared,
  entryPoints,
  outdir: dist,
  outExtension: { ".js": ".mjs" },
  format: "esm",
  splitting: true,
  plugins: [englishOnly],
  // Bundled CommonJS packages expect these.
  banner: {
    js: 'import{createRequire as vxRequire}from"node:module";const require=vxRequire(import.meta.url),__filename=import.meta.filename,__dirname=import.meta.dirname;',
  },
});
await import("./build-web.mjs");
writeFileSync(join(dist, "build.json"), JSON.stringify(stamp));
