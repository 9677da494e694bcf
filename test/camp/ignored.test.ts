// Which ignored files count as work, and that the checkout's own never do.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileWorld } from "../support/index.ts";
import { newServices, openServices } from "./services.ts";

const world = await fileWorld();

test.each([
  {
    kind: "Node",
    ignore: "lib/ *.tgz .eslintcache",
    tracked: "package.json src/index.ts src/theme.scss src/reset.css",
    work: "src/lib/Button.css src/lib/Button.tsx src/lib/coverage.ts",
    output: "lib/index.js lib/index.d.ts lib/theme.css lib/reset.css app-1.0.0.tgz .eslintcache",
  },
  {
    kind: "Python",
    ignore: "lib/ /site _build/ build/ .coverage* *.xml _version.py",
    tracked: "mkdocs.yml docs/conf.py api/setup.cfg",
    work: ".coveragerc app/lib/junit.py",
    output: "site/index.html docs/_build/index.html api/build/a.py .coverage.1 nosetests.xml app/_version.py",
  },
  {
    kind: "Go",
    ignore: "*.out *.prof cover*.html",
    tracked: "go.mod",
    work: "testdata/expected.out",
    output: "cover.out coverage.out c.out cpu.prof cover.html",
  },
  {
    kind: "Java",
    ignore: "*.jar *-pom.xml",
    tracked: "pom.xml",
    work: "gradle/wrapper/gradle-wrapper.jar",
    output: "app.jar dependency-reduced-pom.xml .flattened-pom.xml",
  },
])("work is told from output in a $kind project", async ({ ignore, tracked, work, output }) => {
  const files = (names: string) => Object.fromEntries(names.split(" ").map((name) => [name, name]));
  const services = await newServices(world, {
    files: { ...files(tracked), ".gitignore": ignore.replaceAll(" ", "\n") },
  });
  const task = await services.createCamp();
  task.folder.write(files(`${work} ${output}`));

  expect(await task.inspect()).toMatchObject({ dirtyPaths: [], ignoredFiles: work.split(" ") });
});

test.each(["record", "git folder"])(
  "copies and set-up's files are not rescued once a camp's %s is lost",
  async (lost) => {
    const services = await newServices(world, {
      files: { ".gitignore": ".env\n*.local\n" },
      config: { camp: { copy: [".env"], setup: "echo secret > db.local; echo x > not-ignored" } },
    });
    services.checkout.write({ ".env": "secret", ".claude/settings.local.json": "{}" });
    const task = await services.createCamp();
    task.folder.write({ "notes.local": "work" });
    rmSync(lost === "record" ? join(services.home, "pool") : join(task.camp.path, ".git"), { recursive: true });

    const again = openServices(world, services.checkout).open(task.taskId, task.camp);
    expect(await services.checkout.git("diff", "--name-only", "main", await again.strike())).toBe("notes.local");
  },
);
