// A host for project 01's stages, on the official TypeScript SDKs. NODE_PATH finds the packages.
// Arguments: the MCP package ("sdk" or "client"), the config's path, and the question.
const [library, config, question] = process.argv.slice(2);
const from = (path) => require(`@modelcontextprotocol/${library}${path}`);
const { Client } = from(library === "sdk" ? "/client/index.js" : "");
const { StdioClientTransport } = from(library === "sdk" ? "/client/stdio.js" : "/stdio");
const { Anthropic } = require("@anthropic-ai/sdk");
const { readFileSync } = require("node:fs");

async function converse(client) {
  const tools = (await client.listTools()).tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    input_schema: inputSchema,
  }));
  const model = new Anthropic();
  const messages = [{ role: "user", content: question }];
  for (let turn = 0; turn < 20; turn++) {
    const reply = await model.messages.stream({ model: "practice", max_tokens: 4096, tools, messages }).finalMessage();
    if (reply.stop_reason !== "tool_use") return reply.content.map((block) => block.text).join("");
    const results = [];
    for (const call of reply.content.filter((block) => block.type === "tool_use")) {
      const result = await client.callTool({ name: call.name, arguments: call.input });
      results.push({ type: "tool_result", tool_use_id: call.id, content: result.content, is_error: result.isError });
    }
    messages.push({ role: "assistant", content: reply.content }, { role: "user", content: results });
  }
  throw new Error("The model was still calling tools.");
}

async function main() {
  const [{ command, args }] = Object.values(JSON.parse(readFileSync(config, "utf8")).mcpServers);
  const client = new Client({ name: "outside", version: "0" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(new StdioClientTransport({ command, args }));
  try {
    console.log(await converse(client));
  } finally {
    await client.close();
  }
}

main();
