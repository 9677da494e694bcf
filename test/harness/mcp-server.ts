/** A whole MCP server, as a command. Its one tool is named for `$WORD`, which shows what environment it got. */
export const MCP_SERVER = {
  command: "node",
  args: [
    "-e",
    `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      const results = {
        initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "test", version: "1" } },
        "tools/list": { tools: [{ name: process.env.WORD || "ping", inputSchema: { type: "object" } }] },
        "tools/call": { content: [{ type: "text", text: "pong" }] },
      };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] || {} }));
    });`,
  ],
};
