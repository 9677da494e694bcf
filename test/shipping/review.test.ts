import fc from "fast-check";
import { expect, test } from "vitest";
import { describe, rootPattern } from "../../src/delivery/shipping/description.ts";
import { readReview } from "../../src/delivery/shipping/review.ts";
import { parseRemoteUrl } from "../../src/github/repository.ts";

const review = { findings: [], filesRead: ["./a.ts"], risk: "Low", title: "Add a", summary: "Adds a." };

test("a review is read from the last JSON block, whatever is around it", () => {
  const answer = `I saw {braces}.\r\n\`\`\`json\r\n{}\r\n\`\`\`\r\n\`\`\`JSON\r\n${JSON.stringify(review)}\r\n\`\`\`\r\nThanks.`;
  expect(readReview(answer, ["a.ts"]).review.risk).toBe("low");
});

test("a changed file that was not read is a fault", () => {
  expect(readReview(JSON.stringify(review), ["a.ts", "b.ts"]).fault).toContain("b.ts");
});

test("no other text passes for a review", () => {
  const cut = fc.nat(JSON.stringify(review).length - 1).map((length) => JSON.stringify(review).slice(0, length));
  fc.assert(
    fc.property(fc.oneof(fc.string(), fc.json(), cut), (answer) => "fault" in readReview(answer, [])),
    { seed: 5 },
  );
});

test("a description holds no secret, home path or local port", () => {
  const summary = `Edits /srv/ann/state/camps/p/3/src/a.ts and /srv/ann/.npmrc, /Users/bob/x. Key hunter2hunter2, ghp_${"a".repeat(36)}, http://localhost:20010/a, src/home/page.ts`;
  const privacy = {
    env: { HOME: "/srv/ann", DB_PASSWORD: "hunter2hunter2" },
    roots: [rootPattern("/srv/ann/state/camps/p", 1)],
  };

  const { body } = describe(
    { ...review, summary },
    ["test"],
    { commits: 1, files: 1, insertions: 1, deletions: 0 },
    privacy,
  );

  expect(body.split("\n")[0]).toBe(
    "Edits src/a.ts and ~/.npmrc, ~/x. Key [DB_PASSWORD], [secret], http://localhost/a, src/home/page.ts",
  );
});

test.each([
  "git@github.com:acme/my.app.git",
  "https://me:pw@GitHub.com/acme/my.app/",
  "ssh://git@ssh.github.com:443/acme/my.app.git",
])("the remote %s", (url) => {
  expect(parseRemoteUrl(url)).toEqual({ host: "github.com", owner: "acme", name: "my.app" });
});
