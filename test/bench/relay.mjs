// The floor for a wake: on the end of a turn in session `ses_from_X`, prompt session `ses_to_X`. It proves and stores nothing.
import { Agent, request } from "node:http";

const { URL: url, AUTHORIZATION: authorization } = process.env;
const options = {
  agent: new Agent({ keepAlive: true }),
  headers: { authorization, "content-type": "application/json" },
};

request(`${url}/api/event?types=session.execution.succeeded`, options, (events) => {
  console.log("ready");
  events.setEncoding("utf8").on("data", (frames) => {
    for (const [, name] of frames.matchAll(/"sessionID":"ses_from_(\w+)"/g)) {
      request(`${url}/api/session/ses_to_${name}/prompt`, { ...options, method: "POST" }, (reply) =>
        reply.resume(),
      ).end(JSON.stringify({ text: `Relayed ${name}`, delivery: "queue" }));
    }
  });
}).end();
