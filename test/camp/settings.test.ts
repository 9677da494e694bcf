import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fileWorld } from "../support/index.ts";
import { newServices, sh } from "./services.ts";

const world = await fileWorld();
const home = world.folder(world.home);

test.each([
  ["gitdir", (path: string) => `gitdir:${path}/`],
  ["hasconfig", () => "hasconfig:remote.*.url:https://*@work.example/**"],
])("a soldier commits under the identity from `includeIf` %s", async (name, condition) => {
  const services = await newServices(world);
  if (name === "hasconfig") await services.checkout.git("remote", "add", "origin", "https://me@work.example/a.git");
  home.write({ [name]: `[user]\nemail = ${name}@work.example\n` });
  appendFileSync(join(home.path, ".gitconfig"), `[includeIf "${condition(services.checkout.path)}"]\npath = ${name}\n`);

  const { folder } = await services.createCamp();
  await folder.commit({ a: "" });
  expect(await folder.git("log", "-1", "--format=%ae %ce")).toBe(`${name}@work.example ${name}@work.example`);
});

test("no credential is copied, and nothing refers to the checkout", async () => {
  const services = await newServices(world);
  const settings = {
    "remote.origin.url": "https://me:SECRET@example.test/a.git",
    "remote.origin.pushurl": "https://SECRET@example.test/a.git",
    "remote.token.url": "https://SECRET@example.test/b.git",
    "remote.at.url": "https://me@work:SECRET@example.test/c.git",
    "remote.helper.url": "gcrypt::https://me:SECRET@example.test/d.git",
    "remote.ssh.url": "ssh://git@example.test/e.git",
    "http.extraHeader": "Authorization: Bearer SECRET",
    "http.https://example.test/.extraHeader": "Authorization: Basic SECRET",
    "http.proxy": "me:SECRET@proxy.test:8080",
    "url.https://SECRET@example.test/.insteadOf": "short:",
    "url.ssh://git@example.test/.insteadOf": "mine:",
    "lfs.url": "https://me:SECRET@example.test/lfs",
    "lfs.https://me:SECRET@example.test/lfs.access": "basic",
    "credential.helper": "!echo password=SECRET",
    "github.token": "SECRET",
    "jira.password": "SECRET",
    "filter.crypt.clean": "cat",
    "transcrypt.password": "the filter's",
    "core.excludesFile": join(services.checkout.path, ".git/my-ignores"),
    "include.path": "more",
  };
  services.checkout.write({
    ".git/my-ignores": "*.mine\n",
    ".git/more": '[alias]\nsay = "!echo \\"a\\\\\\\\b\\" #;"\n',
  });
  for (const [key, value] of Object.entries(settings)) await services.checkout.git("config", key, value);

  const { folder } = await services.createCamp();
  expect((await folder.run("grep", ["-rI", "-e", "SECRET", "-e", `${services.checkout.path}/`, ".git"])).stdout).toBe(
    "",
  );
  expect(await sh(folder, "for name in origin at ssh; do git remote get-url $name; done")).toBe(
    "https://example.test/a.git\nhttps://example.test/c.git\nssh://git@example.test/e.git",
  );
  expect(await folder.git("ls-remote", "--get-url", "mine:x")).toBe("ssh://git@example.test/x");
  expect(await folder.git("config", "alias.say")).toBe(await services.checkout.git("config", "alias.say"));
  expect(await folder.git("config", "transcrypt.password")).toBe("the filter's");
  expect(await folder.git("check-ignore", "a.mine")).toBe("a.mine");
});

test("a spare gets settings and hooks that changed after it was made", async () => {
  const services = await newServices(world);
  await services.createCamp({ spares: true });
  await services.makeSpares();
  await sh(services.checkout, "git config user.name Newer && git branch newer && echo '*.x' >> .git/info/exclude");

  const { folder } = await services.createCamp();
  expect(await sh(folder, "git config user.name; git branch --list newer; git check-ignore a.x")).toBe(
    "Newer\n  newer\na.x",
  );
});

describe("a soldier's commit runs the hook", () => {
  const script = 'printf \'#!/bin/sh\\ntouch ran.log\\n\' > "$0" && chmod +x "$0"';
  test.each([
    [
      "of Husky, from its ignored folder",
      ".husky/_/h",
      "echo '*' > .husky/_/.gitignore; cp .husky/_/h .husky/_/pre-commit; git config core.hooksPath .husky/_",
    ],
    [
      "in a tracked folder, named by its full path",
      "hooks/pre-commit",
      "git add hooks; git commit -qm x; git config core.hooksPath $PWD/hooks",
    ],
    [
      "that links to a script of the project",
      "bin/check",
      "git add bin; git commit -qm x; ln -s ../../bin/check .git/hooks/pre-commit",
    ],
    ["in a folder outside the project", "../shared-hooks/pre-commit", "git config core.hooksPath ../shared-hooks"],
  ])("%s", async (_, path, install) => {
    const services = await newServices(world, { files: { ".gitignore": "*.log\n" } });
    await sh(services.checkout, `mkdir -p "$(dirname "$0")"; ${script}; ${install}`, path);
    const task = await services.createCamp();
    await task.folder.commit({ a: "" });

    expect([task.folder.has("ran.log"), services.checkout.has("ran.log")]).toEqual([true, false]);
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [], ignoredFiles: [], changedPaths: ["a"] });
  });
});

test("a camp gets the ignored rules and settings of harnesses, and a soldier cannot commit private ones", async () => {
  const services = await newServices(world, { files: { ".gitignore": ".mcp.json\n.opencode/\n" } });
  const copied = [".claude/settings.local.json", ".mcp.json", ".opencode/agent/a.md", "CLAUDE.local.md"];
  services.checkout.write(Object.fromEntries([...copied, ".opencode/node_modules/a"].map((name) => [name, "{}"])));
  const task = await services.createCamp();

  expect((await task.folder.git("ls-files", "--others")).split("\n")).toEqual(copied);
  expect(await task.folder.git("status", "-s")).toBe("");
  expect(await task.strike()).toBeNull();
});
