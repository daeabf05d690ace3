// One streamed review with the official JS SDK 1.x. Prints the states and artifacts seen.
import { argv, stdout } from "node:process";
import { ListTasksRequest, SendMessageRequest, TaskState } from "a2a-sdk-1";
import { ClientFactory } from "a2a-sdk-1/client";

const [url, token] = argv.slice(-2);
const client = await new ClientFactory().createFromUrl(url);
const options = { serviceParameters: { Authorization: `Bearer ${token}` } };
const [states, streamed] = [[], []];
let taskId;
for (const part of [{ text: "Store each order once." }, { data: { veto: ["C1"] } }]) {
  const request = SendMessageRequest.fromJSON({ message: { messageId: "m", role: "ROLE_USER", taskId, parts: [part] } });
  for await (const { payload } of client.sendMessageStream(request, options)) {
    if (payload.$case === "task") taskId = payload.value.id;
    if (payload.$case === "artifactUpdate") streamed.push(payload.value.artifact.name);
    else states.push(TaskState[payload.value.status.state]);
  }
}
const [listed] = (await client.listTasks(ListTasksRequest.fromJSON({}), options)).tasks;
const fetched = (await client.getTask({ id: listed.id }, options)).artifacts.map(({ name }) => name);
stdout.write(JSON.stringify({ states, streamed, fetched }));
