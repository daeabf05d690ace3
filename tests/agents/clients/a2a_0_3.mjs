// One streamed review with the official JS SDK 0.3. Prints the states and artifacts seen.
import { argv, stdout } from "node:process";
import { ClientFactory } from "a2a-sdk-0.3/client";

const [url, token] = argv.slice(-2);
const client = await new ClientFactory().createFromUrl(url);
const options = { serviceParameters: { Authorization: `Bearer ${token}` } };
const [states, streamed] = [[], []];
let taskId;
for (const part of [{ kind: "text", text: "Store each order once." }, { kind: "data", data: { veto: ["C1"] } }]) {
  const message = { kind: "message", messageId: "m", role: "user", taskId, parts: [part] };
  for await (const event of client.sendMessageStream({ message }, options)) {
    if (event.kind === "task") taskId = event.id;
    if (event.kind === "artifact-update") streamed.push(event.artifact.name);
    else states.push(event.status.state);
  }
}
const fetched = (await client.getTask({ id: taskId }, options)).artifacts.map(({ name }) => name);
stdout.write(JSON.stringify({ states, streamed, fetched }));
