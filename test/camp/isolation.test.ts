// What a soldier does with git stays in its camp.
import { describe, expect, test } from "vitest";
import { withQueue } from "../landing/with-queue.ts";
import { fileWorld } from "../support/index.ts";
import { newServices, sh } from "./services.ts";

const world = await fileWorld();
const FILES = { a: "a\n" };

test("a soldier's stash is neither the person's nor another soldier's", async () => {
  const services = await newServices(world, { files: FILES });
  await sh(services.checkout, "echo mine > a && git stash -q");
  const [one, two] = [await services.createCamp(), await services.createCamp()];

  await sh(one.folder, "git stash; ! git stash pop");
  await sh(one.folder, "echo one > a && git stash -q");
  await sh(two.folder, "echo two > a && git stash -q");
  for (const { folder } of [one, two]) await folder.git("stash", "pop");

  expect([one.folder.read("a"), two.folder.read("a")]).toEqual(["one\n", "two\n"]);
  expect(await services.checkout.git("stash", "list", "--format=%gd")).toBe("stash@{0}");
  expect(await services.checkout.git("show", "stash:a")).toBe("mine");
});

describe("a soldier on the base", () => {
  test("that merges its branch leaves the person's alone, and its work still lands", async () => {
    const services = withQueue(await newServices(world, { files: FILES }));
    const before = await services.checkout.git("rev-parse", "main");
    await services.checkout.git("switch", "-qc", "other");
    const task = await services.work({ b: "b" }, { base: "main" });
    await sh(task.folder, "git checkout -q main && git merge -q $0", task.camp.branch);
    await task.sync();

    expect(await services.checkout.git("rev-parse", "main")).toBe(before);
    expect(await task.inspect()).toMatchObject({ unfinished: expect.stringContaining(task.camp.branch) });
    await task.prepareTurn();
    await task.folder.git("checkout", "-q", task.camp.branch);
    expect(await task.inspect()).toMatchObject({ unfinished: null, changedPaths: ["b"] });
    expect(await services.land(task)).toMatchObject({ result: "landed" });
    expect([await services.checkout.git("show", "main:b"), await task.strike()]).toEqual(["b", null]);
  });

  test("loses nothing that it committed there when the base moves", async () => {
    const services = await newServices(world, { files: FILES });
    const task = await services.createCamp();
    await sh(task.folder, "git checkout -q main && echo precious > a && git commit -qam x && git checkout -q -");
    const tip = await services.checkout.commit({ theirs: "" });
    await task.prepareTurn();

    expect(await task.folder.git("rev-parse", "main")).toBe(tip);
    await expect(task.assertLanded()).rejects.toMatchObject({ code: "unlanded" });
    expect(await services.checkout.git("show", `${await task.strike()}:a`)).toBe("precious");
  });
});

test("settings, hooks, tags, branches, pruning and pushes stay in the camp", async () => {
  const origin = await world.project({ files: FILES });
  await origin.git("config", "receive.denyCurrentBranch", "ignore");
  const services = withQueue(await newServices(world, { files: FILES }));
  await sh(services.checkout, "git remote add origin $0 && git tag v1 && git branch side && git gc -q", origin.path);
  const state = "cat .git/config; ls .git/hooks; git for-each-ref refs/tags refs/heads/side refs/heads/main";
  const before = [await sh(services.checkout, state), await sh(origin, `${state} refs`)];
  const [task, sibling] = [await services.work({ b: "b" }), await services.work({ c: "c" })];

  await sh(
    task.folder,
    `git config user.name Soldier; printf '#!/bin/sh\\nexit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
     git tag -d v1; git tag v2; git branch -D side main; git reflog expire --expire=now --all; git gc -q --prune=now`,
  );
  for (const push of [["origin", "HEAD"], ["--force", "--tags", "origin"], []]) {
    expect((await task.folder.run("git", ["push", ...push])).code).not.toBe(0);
  }
  await task.sync();

  expect([await sh(services.checkout, state), await sh(origin, `${state} refs`)]).toEqual(before);
  await sibling.folder.commit({ d: "d" });
  for (const each of [task, sibling]) expect(await services.land(each)).toMatchObject({ result: "landed" });
  for (const folder of [services.checkout, sibling.folder]) await folder.git("fsck", "--full");
});

describe("ignored files", () => {
  const IGNORE = "lib/\nnode_modules/\ndist/\ntarget/\ncoverage/\n__pycache__/\n*.log\n*.local\n.env\nsecrets/\ngen/\n";

  test("those that look like work are named and rescued, and no others", async () => {
    const setup = "mkdir gen; echo x > gen/client.ts; echo x > db.local; echo x > not-ignored";
    const services = await newServices(world, {
      files: { ".gitignore": IGNORE, "src/index.ts": "" },
      config: { camp: { setup, copy: [".env", "secrets"] } },
    });
    services.checkout.write({ ".env": "secret", "secrets/key": "secret", ".claude/settings.local.json": "{}" });
    const task = await services.createCamp();
    const work = ["gen/by-hand.ts", "notes.local", "src/dist/rule.js", "src/lib/util.js"];
    const noise = [
      ...["node_modules/a/index.js", "src/__pycache__/a.pyc", "dist/a.js", "target/debug/a", "coverage/index.html"],
      ...["lib/index.js", "test.log", ".env", "db.local", ".venv/pyvenv.cfg", ".venv/a.py", ".pytest_cache/v/a"],
    ];
    task.folder.write(Object.fromEntries([...work, ...noise].map((name) => [name, name])));
    task.folder.write({ ".venv/.gitignore": "*\n", ".pytest_cache/.gitignore": "*\n" });

    const facts = await task.inspect();
    expect(facts.exists && [facts.dirtyPaths, facts.ignoredFiles.sort()]).toEqual([[], work]);
    await task.assertLanded();
    const ref = await task.strike();
    expect((await services.checkout.git("diff", "--name-only", "main", ref)).split("\n")).toEqual(work);
  });

  test("a copied secret stays out of a rescue even once the soldier has emptied .gitignore", async () => {
    const services = await newServices(world, {
      files: { ".gitignore": IGNORE },
      config: { camp: { copy: [".env", "secrets"] } },
    });
    services.checkout.write({ ".env": "secret", "secrets/key": "secret" });
    const task = await services.createCamp();
    task.folder.write({ ".gitignore": "" });

    expect(await task.inspect()).toMatchObject({ dirtyPaths: [".gitignore"] });
    expect(await services.checkout.git("diff", "--name-only", "main", await task.strike())).toBe(".gitignore");
  });

  test("a new file in a copied folder is work too", async () => {
    const services = await newServices(world, {
      files: { ".gitignore": IGNORE },
      config: { camp: { copy: ["secrets"] } },
    });
    services.checkout.write({ "secrets/key": "secret" });
    const task = await services.createCamp();
    task.folder.write({ "secrets/rotate.sh": "work", "secrets/key": "changed" });

    expect(await task.inspect()).toMatchObject({ ignoredFiles: ["secrets/rotate.sh"] });
    expect(await services.checkout.git("diff", "--name-only", "main", await task.strike())).toBe("secrets/rotate.sh");
  });
});
