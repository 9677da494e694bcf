import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findBlock, withBlock, withoutBlock } from "../../src/scaffold/block.ts";

const BODY = "## vx\n\nDispatch, then end your turn.\n- Ask before landing.";
const OLD_BODY = "## vx\n\nAn older text.";
const installed = withBlock("# Rules\n", BODY);

const line = fc.oneof(
  fc.constantFrom(
    "",
    " ",
    "# Title",
    "- item",
    "```",
    "~~~~",
    "  ```sh",
    "<!-- note",
    "-->",
    "<pre>",
    "> q",
    "ünï 日本",
  ),
  fc.string({ maxLength: 20 }),
);
const rulesFile = fc
  .tuple(fc.constantFrom("", "\ufeff"), fc.array(fc.tuple(line, fc.constantFrom("\n", "\n", "\r\n", "\r"))), line)
  .map(([mark, lines, last]) => mark + lines.flat().join("") + last);

describe("for any rules file", () => {
  const settings = { seed: 1, numRuns: 2000 };

  test("the block is added after every byte, once, and removing it restores the file", () => {
    const property = fc.property(rulesFile, (text) => {
      const added = withBlock(text, BODY);
      expect(added.startsWith(text)).toBe(true);
      expect(findBlock(added, BODY).state).toBe("current");
      expect(withBlock(added, BODY)).toBe(added);
      expect(withoutBlock(added, BODY)).toBe(text);
    });
    fc.assert(property, settings);
  });

  test("a stale block is refreshed to what a new one would be", () => {
    const property = fc.property(rulesFile, (text) => {
      const old = withBlock(text, OLD_BODY);
      expect(findBlock(old, BODY).state).toBe("stale");
      expect(withBlock(old, BODY)).toBe(withBlock(text, BODY));
      expect(withoutBlock(old, BODY)).toBe(text);
    });
    fc.assert(property, settings);
  });
});

test("a file that vx made goes with the block, unless the person has written in it", () => {
  const made = withBlock(undefined, BODY);
  expect(withoutBlock(made, BODY)).toBeUndefined();
  expect(withoutBlock(`${made}Mine.\n`, BODY)).toBe("Mine.\n");
  expect(withoutBlock(`Mine.\n${made}`, BODY)).toBe("Mine.\n");
});

test("the block takes the file's line ends", () => {
  expect(withBlock("# Rules\r\n", BODY)).toBe(installed.replaceAll("\n", "\r\n"));
});

test("paragraphs on both sides of the block stay apart", () => {
  expect(withoutBlock(`${installed}\nMore.\n`, BODY)).toBe("# Rules\n\nMore.\n");
  expect(withoutBlock(`${installed}More.\n`, BODY)).toBe("# Rules\n\nMore.\n");
});

test.each([
  ["CRLF", (text: string) => text.replaceAll("\n", "\r\n")],
  ["a byte order mark", (text: string) => `\ufeff${text.slice(text.indexOf("<!--"))}`],
  ["trailing spaces", (text: string) => text.replaceAll("\n", "  \n")],
  ["a formatter's blank lines", (text: string) => text.replaceAll("\n", "\n\n")],
  ["no-break spaces", (text: string) => text.replaceAll(" ", "\u00a0")],
  ["no final line end", (text: string) => text.trimEnd()],
  ["markers in lower case", (text: string) => text.replace(/<!--.*-->/g, (marker) => marker.toLowerCase())],
])("a block saved with %s is still current", (_name, save) => {
  expect(findBlock(save(installed), BODY).state).toBe("current");
  expect(withBlock(save(installed), BODY)).toBe(save(installed));
});

test("an edited block is kept, and the difference shown", () => {
  const edited = installed.replace("Ask before landing", "Never land");
  expect(findBlock(edited, BODY)).toEqual({ state: "edited", detail: "-- Ask before landing.\n+- Never land." });
  expect(withBlock(edited, BODY)).toBe(edited);
  expect(withoutBlock(edited, BODY)).toBe(edited);
});

test.each([
  [installed.replace("<!-- END VX -->\n", ""), "line 3 begins a block that has no END VX line"],
  ["a\n<!-- END VX -->\n", "line 2 ends a block that has no BEGIN VX line"],
  [installed + installed, "line 11 is a marker after the block has ended"],
])("broken markers are named by line, and the file is left alone", (text, detail) => {
  expect(findBlock(text, BODY)).toEqual({ state: "malformed", detail });
  expect(withBlock(text, BODY)).toBe(text);
  expect(withoutBlock(text, BODY)).toBe(text);
});

test("markers in a code example are not a block", () => {
  const text = `\`\`\`md\n${installed}\`\`\`\n`;
  expect(findBlock(text, BODY).state).toBe("absent");
  expect(withoutBlock(withBlock(text, BODY), BODY)).toBe(text);
});
