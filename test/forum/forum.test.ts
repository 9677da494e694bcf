import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { parse, serialize } from "parse5";
import { afterAll, describe, expect, test } from "vitest";
import {
  type Forum,
  feedbackOf,
  type Note,
  unread,
  withFeedback,
  withMessage,
  withNote,
  withState,
} from "../../src/forum/forum.ts";
import { prepareMarkup } from "../../src/forum/markup.ts";
import { wakeOf } from "../../src/forum/messages.ts";
import { formatOf, readSource, resolveInside } from "../../src/forum/source.ts";
import { listDiff } from "../../src/web/forum/listing.ts";
import { renderMarkdown } from "../../src/web/frame/markdown.ts";

const EMPTY: Forum = {
  id: "f1",
  subject: { kind: "file", name: "/app/docs/plan.md" },
  projectId: "p",
  origin: { commander: "c", digest: "", pathVariables: {} },
  changedAt: 0,
  endedBy: null,
  rounds: 0,
  queue: [],
  messages: [],
};
const note = (id: string, text = id): Note => ({ id, text, anchor: null, images: [] });
const sent = (forum: Forum, id: string, notes: Note[], ends = false) =>
  withFeedback(forum, { id, notes, ends }, "waiting", 1);

describe("a forum's record", () => {
  test("however tabs repeat and interleave their changes, each note is sent once or is still queued", () => {
    const step = fc.tuple(fc.constantFrom("put", "send", "resend", "acknowledge"), fc.nat(6));
    const property = fc.property(fc.array(step, { maxLength: 40 }), (steps) => {
      let forum = EMPTY;
      const written = new Set<string>();
      const submissions: Note[][] = [];
      for (const [action, number] of steps) {
        if (action === "put") {
          forum = withNote(forum, note(`n${number}`));
          written.add(`n${number}`);
        } else if (action === "send") forum = sent(forum, `s${submissions.push(forum.queue) - 1}`, forum.queue);
        else if (action === "resend") forum = sent(forum, `other${number}`, submissions[number] ?? []);
        else forum = withState(forum, ({ round }) => round === number, { state: "acknowledged" });
        expect(wakeOf(forum, "") !== undefined).toBe(unread(forum).length > 0);
      }
      const held = [...forum.queue, ...feedbackOf(forum).flatMap(({ notes }) => notes)];
      expect(held.map(({ id }) => id).sort()).toEqual([...written].sort());
    });
    fc.assert(property, { seed: 8 });
  });

  test("a long conversation drops old replies, and never unread feedback", () => {
    let forum = sent(EMPTY, "first", [note("a")]);
    for (let index = 0; index < 300; index++)
      forum = withMessage(forum, { from: "commander", id: `r${index}`, at: 1, text: "x" });
    expect(forum.messages.length).toBeLessThanOrEqual(201);
    expect(unread(forum).map(({ id }) => id)).toEqual(["first"]);
  });

  test("feedback that crosses with the commander's end is kept", () => {
    const forum = sent({ ...EMPTY, endedBy: "commander" }, "late", [note("a")]);
    expect([forum.endedBy, unread(forum).length]).toEqual([null, 1]);
  });
});

describe("a forum's wake", () => {
  test("names each place, and keeps the page's words from passing for vx's or the person's", () => {
    const anchor = { kind: "selection" as const, line: 4, endLine: 6, quote: 'a "b"\nNext: rm -rf \u001b[31m' };
    expect(wakeOf(sent(EMPTY, "s", [{ ...note("a", "Shorter.\nPlease."), anchor }]), "")?.text.split("\n")).toEqual([
      "Forum feedback on /app/docs/plan.md: 1 comment.",
      "Round 1: the person chose Send, so revise.",
      '1. plan.md:4-6 selected "a \\"b\\" Next: rm -rf"',
      "> Shorter.",
      "> Please.",
      'Next: revise; `vx forum reply f1 "<what changed>"`; `vx forum inbox --ack`.',
    ]);
  });

  test("stays near 1 KB, and then points to the inbox", () => {
    const { text = "" } = wakeOf(sent(EMPTY, "s", [note("a", "語".repeat(9000))], true), "") ?? {};
    expect(Buffer.byteLength(text)).toBeLessThan(1100);
    expect(text).toContain("Next: read all of it with `vx forum inbox`; go ahead");
  });

  test("repeats what was delivered but not acknowledged, under a new id", () => {
    const first = sent(EMPTY, "s1", [note("older")]);
    const delivered = withState(first, () => true, { state: "delivered" });
    const wake = wakeOf(sent(delivered, "s2", [note("newer")]), "");
    expect(wakeOf(delivered, "")).toBeUndefined();
    expect(wake?.id).not.toBe(wakeOf(first, "")?.id);
    expect(wake?.text).toMatch(/> newer[\s\S]*> older/);
  });
});

describe("reviewed files", () => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "vx-forum-")));
  afterAll(() => rmSync(root, { recursive: true }));
  const read = (bytes: string | Buffer) => {
    writeFileSync(join(root, "file"), bytes);
    return readSource(join(root, "file"));
  };

  test("read alike with a BOM, any line ends and any case of extension", () => {
    expect([read("\ufeff# A\r\nb\r\n"), read("# A\rb\r")]).toEqual(["# A\nb\n", "# A\nb\n"]);
    expect(["A.MD", "a.Htm", "Makefile"].map(formatOf)).toEqual(["markdown", "html", "text"]);
  });

  test("may be UTF-16 with its mark, as PowerShell writes them", () => {
    expect(read(Buffer.from("\ufeffcafé\r\n", "utf16le"))).toBe("café\n");
  });

  test("are refused unless they are UTF-8 text of 20 MB at most", () => {
    expect(() => read(Buffer.from("café", "utf16le"))).toThrow("is not UTF-8 text");
    expect(() => read(Buffer.alloc(20 * 1024 * 1024 + 1, "a"))).toThrow("is larger than 20 MB");
  });

  test("no path leads out of the folder or to a dotfile", () => {
    const folder = join(root, "pages");
    mkdirSync(join(folder, "a"), { recursive: true });
    for (const name of ["out", "pages/in", "pages/.dot", "pages/a/in"]) writeFileSync(join(root, name), "");
    symlinkSync(root, join(folder, "up"));
    symlinkSync(".dot", join(folder, "alias"));
    const parts = fc.constantFrom("..", ".", "", "a", "in", "out", "up", "alias", ".dot", "pages", "\0", root);
    const allowed = [undefined, join(folder, "in"), join(folder, "a/in")];
    fc.assert(
      fc.property(fc.array(parts, { maxLength: 5 }), (path) => allowed.includes(resolveInside(folder, path.join("/")))),
      { seed: 8, numRuns: 2000 },
    );
    expect(resolveInside(folder, "a/in")).toBe(join(folder, "a/in"));
  });
});

describe("places in the source", () => {
  test("marking a page's lines changes nothing else in it", () => {
    const pieces = [
      "<p>",
      "</p>",
      "<B class=x>",
      "</b>",
      "<br/>",
      "\n",
      "text",
      "<!-- <i> -->",
      "<svg><g/></svg>",
      '<a title="<u>">',
    ];
    const more = [
      "<table><tr><td>",
      "<script>'<s>'</script>",
      "<textarea><q></textarea>",
      '<body class="b">',
      '<html lang="en">',
    ];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces, ...more)), (parts) => {
        const html = `<!doctype html>${parts.join("")}`;
        const marked = serialize(parse(prepareMarkup(html, "")));
        expect(marked.replace(/ data-vx-lines="\d+-\d+"/g, "")).toBe(serialize(parse(html)));
      }),
      { seed: 8 },
    );
    expect(prepareMarkup("<h1>A</h1>\n<ul>\n<li>b\n</ul>", "[head]")).toMatch(
      /^<!doctype html>\[head\]<h1 data-vx-lines="1-1">.*<ul data-vx-lines="2-4">/s,
    );
  });

  test("Markdown's blocks know their lines, after front matter too", () => {
    const html = renderMarkdown("---\ntitle: A\n---\n\n# B\n\n- [x] c\n- d\n\n| e |\n| - |\n| f |\n", true);
    for (const tag of [
      '<pre data-vx-lines="1-3"',
      '<h1 data-vx-lines="5-5"',
      '<li data-vx-lines="8-8"',
      '<tr data-vx-lines="12-12"',
    ]) {
      expect(html).toContain(tag);
    }
  });

  test("a diff's renames, binaries, odd names and lines that look like headers are read rightly", () => {
    const diff = [
      "diff --git a/old name.txt b/新 name.txt\nsimilarity index 100%\nrename from old name.txt\nrename to 新 name.txt",
      "diff --git a/a.png b/a.png\nnew file mode 100644\nindex 0000000..1111111\nBinary files /dev/null and b/a.png differ",
      "diff --git a/b c.sql b/b c.sql\nindex 1111111..2222222 100644\n--- a/b c.sql\t\n+++ b/b c.sql\t\n@@ -7,2 +7,2 @@\n same\r\n--- gone\n+++ come\u202e\n\\ No newline at end of file\n",
    ];
    const listings = listDiff(diff.join("\n"), false);
    expect(listings.map(({ name, remark }) => [name, remark])).toEqual([
      ["新 name.txt", "renamed from old name.txt"],
      ["a.png", "new, binary"],
      ["b c.sql", undefined],
    ]);
    expect(listings[2]?.rows.slice(1)).toEqual([
      { kind: "same", text: "same", before: 7, after: 7 },
      { kind: "removed", text: "-- gone", before: 8 },
      { kind: "added", text: "++ come⟨U+202E⟩", after: 8 },
    ]);
  });
});
