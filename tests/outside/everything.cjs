// Uses all that server-everything offers, through the official TypeScript client, and prints it as JSON.
// Arguments: the package ("sdk" or "client"), then a command line. NODE_PATH finds the package.
const [library, command, ...args] = process.argv.slice(2);
const from = (path) => require(`@modelcontextprotocol/${library}${path}`);
const isFirst = library === "sdk";
const { Client } = from(isFirst ? "/client/index.js" : "");
const { StdioClientTransport } = from(isFirst ? "/client/stdio.js" : "/stdio");
const named = (method, schema) => (isFirst ? from("/types.js")[schema] : method);

const ARGUMENTS = {
  echo: { message: "hello" },
  "get-annotated-message": { messageType: "error", includeImage: true },
  "get-structured-content": { location: "Chicago" },
  "get-sum": { a: 1, b: 2 },
  "gzip-file-as-resource": { name: "a.gz", data: "data:text/plain,hello" }, // by default it would download
  "trigger-long-running-operation": { duration: 0.6, steps: 3 },
  "trigger-sampling-request": { prompt: "hello" },
  "trigger-url-elicitation": { url: "https://example.invalid/", elicitationId: "e1" },
};
const PROMPT_VALUES = { resourceType: "Text", resourceId: "1" };

async function main() {
  const seen = { asked: [], progress: [], results: {}, reads: {}, filled: {} };
  const capabilities = { elicitation: { form: {}, url: {} }, sampling: {}, roots: { listChanged: true } };
  const client = new Client({ name: "outside", version: "0" }, { capabilities, versionNegotiation: { mode: "auto" } });
  const answer = (method, schema, reply) =>
    client.setRequestHandler(named(method, schema), async ({ params }) => {
      const { _meta, mode, elicitationId, ...asked } = params ?? {};
      if (method !== "roots/list") seen.asked.push(asked);
      return reply(params);
    });
  const accepted = ({ url }) => ({ action: "accept", ...(url ? {} : { content: { name: "Ada" } }) });
  answer("elicitation/create", "ElicitRequestSchema", accepted);
  const said = { role: "assistant", model: "m", content: { type: "text", text: "hi" } };
  answer("sampling/createMessage", "CreateMessageRequestSchema", () => said);
  answer("roots/list", "ListRootsRequestSchema", () => ({ roots: [{ uri: "file:///work", name: "work" }] }));
  const heard = (method, schema) =>
    new Promise((resolve) => client.setNotificationHandler(named(method, schema), ({ params }) => resolve(params)));
  const updated = heard("notifications/resources/updated", "ResourceUpdatedNotificationSchema");
  const logged = heard("notifications/message", "LoggingMessageNotificationSchema");
  await client.connect(new StdioClientTransport({ command, args }));
  const isNewer = client.getNegotiatedProtocolVersion?.() === "2026-07-28";

  seen.instructions = client.getInstructions();
  seen.resources = (await client.listResources()).resources;
  seen.templates = (await client.listResourceTemplates()).resourceTemplates;
  seen.prompts = (await client.listPrompts()).prompts;
  const { tools } = await client.listTools();
  seen.tools = tools.filter((tool) => tool.execution?.taskSupport !== "required").map(({ execution, ...rest }) => rest);

  const [{ uri: watched }] = seen.resources;
  await (isNewer ? client.listen({ resourceSubscriptions: [watched] }) : client.subscribeResource({ uri: watched }));
  const _meta = isNewer ? { "io.modelcontextprotocol/logLevel": "debug" } : {};
  for (const { name } of seen.tools.filter((tool) => tool.name !== "get-env")) {
    // The newer client reports each round of questions as progress too, but with no total.
    const options = { onprogress: ({ progress, total }) => total && seen.progress.push(progress) };
    const call = { name, arguments: ARGUMENTS[name] ?? {}, _meta };
    const result = await (isFirst ? client.callTool(call, undefined, options) : client.callTool(call, options));
    seen.results[name] = [result.content, result.structuredContent, result.isError ?? false];
  }
  const links = Object.values(seen.results).flatMap(([content]) => content.filter((part) => part.uri));
  for (const { uri } of [...seen.resources, ...links]) seen.reads[uri] = (await client.readResource({ uri })).contents;
  for (const { name, arguments: wanted = [] } of seen.prompts) {
    const values = Object.fromEntries(wanted.map((each) => [each.name, PROMPT_VALUES[each.name] ?? "x"]));
    seen.filled[name] = (await client.getPrompt({ name, arguments: values })).messages;
  }
  const complete = async (ref, name, value) => (await client.complete({ ref, argument: { name, value } })).completion;
  seen.completions = [
    await complete({ type: "ref/prompt", name: "completable-prompt" }, "department", "E"),
    await complete({ type: "ref/resource", uri: seen.templates[0].uriTemplate }, "resourceId", "1"),
  ];
  seen.updated = (await updated).uri;
  seen.logged = Boolean((await logged).level);
  await client.close();
  console.log(JSON.stringify(seen));
}

main();
