// Builds the browser app into dist/web/.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const root = resolve(import.meta.dirname, "..");
const outdir = join(root, "dist", "web");
const shared = { absWorkingDir: root, outdir, bundle: true, minify: true, target: "es2023", logLevel: "warning" };

/** Leaves an import to the browser, as a file beside the one that asks for it. */
const beside = (filter, path) => ({
  name: "beside",
  setup: (bundle) =>
    bundle.onResolve({ filter }, ({ kind }) => (kind === "dynamic-import" ? { path, external: true } : undefined)),
});

mkdirSync(outdir, { recursive: true });
for (const name of ["index.html", "icon.svg"]) copyFileSync(join(root, "src", "web", name), join(outdir, name));
// Mermaid's own bundle, made a module. Bundling it again would take longer than all the rest of the build.
const mermaid = readFileSync(createRequire(import.meta.url).resolve("mermaid/dist/mermaid.min.js"), "utf8");
writeFileSync(join(outdir, "mermaid.js"), `${mermaid}\nexport default globalThis.mermaid;\n`);

await Promise.all([
  build({
    ...shared,
    entryPoints: {
      main: "src/web/main.tsx",
      app: "src/web/styles/app.css",
      prose: "src/web/styles/prose.css",
      render: "src/web/frame/render.ts",
    },
    format: "esm",
    splitting: true,
    plugins: [beside(/^mermaid$/, "./mermaid.js")],
  }),
  // A classic script, so that it runs before the reviewed page's own.
  build({ ...shared, entryPoints: ["src/web/frame/frame.ts"], plugins: [beside(/\/render\.ts$/, "./render.js")] }),
]);
