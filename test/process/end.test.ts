import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { chooseProcesses, endMarkedProcesses } from "../../src/process/end.ts";
import { identifyProcess } from "../../src/process/identity.ts";
import { parsePs } from "../../src/process/table.ts";

/** Runs a script that prints the ids of its children on one line, and returns them with its own. */
async function start(script, env, ...args) {
  const child = spawn("/bin/sh", ["-c", script, ...args], { env: { PATH: process.env.PATH, ...env }, detached: true });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [line] = await once(createInterface(child.stdout), "line");
  return [child.pid, ...line.split(" ").filter(Boolean).map(Number)];
}

test("ends marked processes, unmarked children, orphans and those that ignore a polite request, and no stranger", async () => {
  const mark = randomUUID();
  const doomed = [
    ...(await start("env -i sleep 600 & echo $!; wait", { MARK: mark })),
    ...(await start("echo $(env -i sleep 600 >/dev/null & echo $!); read _", { MARK: mark })),
    ...(await start("trap '' TERM; env -i sleep 600 & echo $!; trap - TERM; wait", { MARK: mark })),
    ...(await start("echo; kill -STOP $$", { MARK: mark })),
  ];
  const strangers = [
    ...(await start("echo; read _", { MARK: `${mark}0` })),
    ...(await start("echo; read _", { OTHER_MARK: mark })),
    ...(await start("echo; read _", {}, `MARK=${mark}`)),
  ];

  await endMarkedProcesses("MARK", mark);

  expect(doomed.filter(identifyProcess)).toEqual([]);
  expect(strangers.filter(identifyProcess)).toEqual(strangers);
}, 30_000);

const row = (pid, parent, marked, command = "work") => ({
  pid,
  parent,
  leaders: [],
  marked,
  commandLine: () => command,
});

test("spares the sentinel, its parent and its other soldiers even when a soldier started it", () => {
  const rows = [row(10, 1, true), row(11, 10, true), row(12, 11, false), row(13, 11, true), row(14, 13, false)];
  expect(chooseProcesses(rows, new Set(), 11)).toEqual([13, 14]);
});

test("ends a soldier's shells inside a shared service, but never the service or what only inherited its mark", () => {
  const service = "/opt/bin/opencode serve --service";
  expect(chooseProcesses([row(20, 1, false, service), row(21, 20, true), row(22, 20, false)], new Set(), 5)).toEqual([
    21,
  ]);
  const startedBySoldier = [row(19, 1, true, `sh -c ${service}`), row(20, 19, true, service), row(22, 20, true)];
  expect(chooseProcesses(startedBySoldier, new Set(), 5)).toEqual([19]);
});

test("tells the environment from the arguments in the listing of macOS", () => {
  const plain = "  7     1     7 Ss   sleep 9\n  8     1     8 S+   grep MARK=a -r\n  9     7     7 Z    (sh)\n";
  const extended = "  7     1     7 Ss   sleep 9 A=b MARK=a\n  8     1     8 S+   grep MARK=a -r MARK=ab\n";
  expect(parsePs("MARK=a", plain, extended).map(({ pid, marked }) => [pid, marked])).toEqual([
    [7, true],
    [8, false],
  ]);
});
