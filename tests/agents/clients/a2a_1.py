"""One streamed review with the official Python SDK 1.x. Prints the states and artifacts seen."""

import asyncio
import json
import sys

import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers.proto_helpers import new_data_part, new_text_part
from a2a.types import GetTaskRequest, ListTasksRequest, Message, Role, SendMessageRequest, TaskState


async def main(url, token):
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"})
    client = await create_client(url, ClientConfig(httpx_client=http))
    states, streamed, task_id = [], [], ""
    for part in [new_text_part("Store each order once."), new_data_part({"veto": ["C1"]})]:
        message = Message(message_id="m", role=Role.ROLE_USER, task_id=task_id, parts=[part])
        async for event in client.send_message(SendMessageRequest(message=message)):
            task_id = event.task.id or task_id
            if event.HasField("artifact_update"):
                streamed.append(event.artifact_update.artifact.name)
            else:
                states.append(TaskState.Name(event.task.status.state or event.status_update.status.state))
    [listed] = (await client.list_tasks(ListTasksRequest())).tasks
    fetched = [artifact.name for artifact in (await client.get_task(GetTaskRequest(id=listed.id))).artifacts]
    print(json.dumps({"states": states, "streamed": streamed, "fetched": fetched}))


asyncio.run(main(*sys.argv[1:]))
