export const PLAN = `# Rate limiting for the public API

Three customers sent 40% of last week's requests. This plan adds a **token bucket** for each API key, in front of the
existing handlers, and changes nothing for anyone under 600 requests a minute.

## How a request flows

\`\`\`mermaid
flowchart LR
  A[Request] --> B{Tokens left?}
  B -- yes --> C[Handler]
  B -- no --> D[429 with Retry-After]
\`\`\`

## Limits

| Plan | Burst | Sustained |
| --- | --- | --- |
| Free | 60 | 60 a minute |
| Team | 600 | 600 a minute |

## Steps

- [x] Measure today's traffic by key
- [ ] Add the \`limit\` middleware
- [ ] Document the headers

\`\`\`ts
export function take(bucket: Bucket, now = Date.now()): boolean {
  refill(bucket, now); // by elapsed time, so no timer runs
  return bucket.tokens-- > 0;
}
\`\`\`
`;

export const CHOICE = `<!doctype html>
<title>Where to keep the buckets</title>
<h1>Where should the buckets live?</h1>
<p>Both meet the plan. Redis is the better choice once there is a second server.</p>
<div class="columns">
  <section class="card">
    <h3>In memory</h3>
    <p>No new service. Limits reset at each deploy.</p>
    <button name="store" value="memory" data-question="Where should the buckets live?">Choose memory</button>
  </section>
  <section class="card">
    <h3>Redis</h3>
    <p>Shared by all servers. Adds 0.4 ms to a request.</p>
    <button name="store" value="redis" data-question="Where should the buckets live?">Choose Redis</button>
  </section>
</div>
<form>
  <fieldset>
    <legend>How should it roll out?</legend>
    <label><input type="radio" name="rollout" value="log only"> Log only, for a week</label>
    <label><input type="radio" name="rollout" value="enforce"> Enforce at once</label>
    <label>Anything else? <textarea name="notes"></textarea></label>
  </fieldset>
</form>
`;

export const SESSION = `import { db } from "./db";

/** Sessions last two weeks. */
const LIFETIME = 14 * 86_400_000;

export async function findSession(token: string) {
  const session = await db.sessions.get(token);
  if (!session) return null;
  return session;
}

export function createSession(userId: string) {
  return db.sessions.add({ userId, expiresAt: Date.now() + LIFETIME });
}
`;

export const FIXED_SESSION = SESSION.replace(
  "  return session;",
  "  if (session.expiresAt <= Date.now()) {\n    await db.sessions.delete(token);\n    return null;\n  }\n  return { ...session, fresh: true };",
);

/** One pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==",
  "base64",
);
