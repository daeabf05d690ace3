// One review with the official MCP client, which starts the server. Prints each tool's answer.
import { argv, env, stdout } from "node:process";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [cwd, command, ...args] = argv.slice(1);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, cwd, env }));
const call = async (name, given) => {
  const result = await client.callTool({ name, arguments: given });
  return result.isError ? result.content[0].text : result.structuredContent;
};

const brief = "Store each order once.";
const { tools } = await client.listTools();
const estimate = await call("estimate_review", { brief });
const { id } = await call("start_review", { brief });
const refused = [await call("start_review", { brief }), await call("start_review", { brief, repo: "/" })];
const paused = await call("get_review", { id, wait_seconds: 50 });
await call("continue_review", { id, changes: { veto: ["C1"] } });
const done = await call("get_review", { id, wait_seconds: 50 });
const canceled = await call("cancel_review", { id: (await call("start_review", { brief })).id });
const { reviews } = await call("list_reviews", {});
await client.close();
const free = tools.filter((tool) => tool.annotations?.readOnlyHint).map(({ name }) => name);
stdout.write(JSON.stringify({ free, estimate, refused, paused, done, canceled, reviews }));
