import fc from "fast-check";
import { expect, test } from "vitest";
import { Activity } from "../../../src/harness/opencode/activity.ts";
import { EVENT_TYPES, parseEvent } from "../../../src/harness/opencode/wire.ts";

const ROOT = "ses_vx_t-1";
type Frame = [type: string, data?: object];

const event = ([type, data]: Frame) =>
  parseEvent(JSON.stringify({ id: "evt_1", type, data: { sessionID: ROOT, ...data } }));

function play(frames: Frame[]) {
  const activity = new Activity(ROOT);
  return frames.flatMap((frame) => activity.apply(event(frame) ?? expect.unreachable(), 0));
}

const begin: Frame[] = [["session.execution.started"], ["session.inbox.delivered", { inboxID: "msg_vx_t-1_m1" }]];
const stepStart: Frame = ["session.step.started", { model: { providerID: "p", id: "m" } }];
const shellStep = (input: object): Frame[] => [
  stepStart,
  ["session.tool.input.started", { id: "call", name: "shell" }],
  ["session.tool.called", { id: "call", input }],
  ["session.step.streamed"],
  ["shell.created", { info: { id: "sh", metadata: { sessionID: ROOT } } }],
  ["session.step.ended", { finish: "tool-calls" }],
];
const shellExit: Frame = ["shell.exited", { id: "sh" }];
const answer: Frame[] = [
  ["session.text.ended", { text: "Done." }],
  ["session.step.streamed"],
  ["session.step.ended", { finish: "stop" }],
];
const succeed: Frame = ["session.execution.succeeded"];

test("a plain turn ends from its events alone, although a shell's exit is told after its step's end", () => {
  const effects = play([...begin, ...shellStep({}), shellExit, stepStart, ...answer, succeed]);

  expect(effects.slice(-2)).toEqual([
    { type: "ending" },
    { type: "quiet", end: { turn: "1", outcome: { kind: "finished", text: "Done." } } },
  ]);
});

test.each<[string, Frame[]]>([
  ["was sent to the background", [...shellStep({ background: true }), shellExit, stepStart]],
  ["outlived its step", [...shellStep({}), stepStart, shellExit]],
])("a turn in which a shell %s is not taken as the last", (_, frames) => {
  expect(play([...begin, ...frames, ...answer, succeed]).at(-1)).toEqual({ type: "quiet" });
});

test("in any order of events, no end is told while a shell or a subagent runs, and strangers change nothing", () => {
  const child = { sessionID: "ses_child" };
  const frames: Frame[] = [
    ...begin,
    ...shellStep({}),
    shellExit,
    ...answer,
    succeed,
    ["session.execution.started", child],
    [succeed[0], child],
  ];
  const noise = frames
    .filter(([type]) => type.startsWith("session."))
    .map(([type, data]): Frame => [type, { ...data, sessionID: "ses_other" }]);
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...frames, ...noise), { size: "large" }), (story) => {
      const activity = new Activity(ROOT);
      activity.apply(event(["session.created", { ...child, parentID: ROOT }]) ?? expect.unreachable(), 0);
      const runs = { shell: false, child: false };
      for (const frame of story) {
        if (frame[0].startsWith("shell.")) runs.shell = frame !== shellExit;
        if (frame[1] === child) runs.child = frame[0].endsWith("started");
        const effects = activity.apply(event(frame) ?? expect.unreachable(), 0);
        if (noise.includes(frame)) expect(effects).toEqual([]);
        if (runs.shell || runs.child) expect(effects.map(({ type }) => type)).not.toContain("quiet");
      }
    }),
    { seed: 1 },
  );
});

test("an event of any shape is either refused by the parser or safe to apply", () => {
  const data = fc.dictionary(
    fc.constantFrom("id", "text", "input", "name", "finish", "error", "info", "form", "item", "inboxID"),
    fc.jsonValue(),
  );
  fc.assert(
    fc.property(fc.constantFrom(...EVENT_TYPES, "constructor", "new.kind"), data, (type, fields) => {
      let parsed: ReturnType<typeof event>;
      try {
        parsed = event([type, fields]);
      } catch (error) {
        expect((error as Error).name).toBe("ZodError");
      }
      if (parsed) expect(new Activity(ROOT).apply(parsed, 0)).toBeInstanceOf(Array);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
