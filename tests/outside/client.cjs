// Uses a gateway through the official TypeScript client, and prints what it saw as JSON.
// Arguments: the package ("sdk" or "client"), then a URL or a command line. NODE_PATH finds the package.
const [library, target, ...args] = process.argv.slice(2);
const from = (path) => require(`@modelcontextprotocol/${library}${path}`);
const isFirst = library === "sdk";
const { Client } = from(isFirst ? "/client/index.js" : "");
const { StdioClientTransport } = from(isFirst ? "/client/stdio.js" : "/stdio");
const { StreamableHTTPClientTransport } = from(isFirst ? "/client/streamableHttp.js" : "");

async function main() {
  let announce;
  const announced = new Promise((resolve) => (announce = resolve));
  const onChanged = (error, tools) => tools?.some((tool) => tool.name === "s__added") && announce(true);
  const client = new Client(
    { name: "outside", version: "0" },
    {
      capabilities: { elicitation: { form: {} } },
      listChanged: { tools: { onChanged } },
      versionNegotiation: { mode: "auto" },
    },
  );
  const question = isFirst ? from("/types.js").ElicitRequestSchema : "elicitation/create";
  client.setRequestHandler(question, async () => ({ action: "accept", content: { size: 3 } }));
  await client.connect(
    target.startsWith("http://")
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target, args }),
  );
  const call = (name, values = {}) => client.callTool({ name, arguments: values });
  const seen = {
    version: client.getNegotiatedProtocolVersion?.() ?? null,
    tools: (await client.listTools()).tools,
    image: await call("everything__get-tiny-image"),
    structured: await call("everything__get-structured-content", { location: "Chicago" }),
    hidden: await call("everything__get-env"),
    answered: await call("s__question"),
    relisted: await call("s__relist", { tools: ["added"] }),
    announced: await announced,
  };
  await client.close();
  console.log(JSON.stringify(seen));
}

main();
