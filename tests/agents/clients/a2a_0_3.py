"""One streamed review with the official Python SDK 0.3. Prints the states and artifacts seen."""

import asyncio
import json
import sys

import httpx
from a2a.client import ClientConfig, ClientFactory
from a2a.types import DataPart, Message, Part, Role, TaskQueryParams, TextPart


async def main(url, token):
    http = httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"})
    client = await ClientFactory.connect(url, ClientConfig(httpx_client=http))
    states, task = [], None
    for part in [TextPart(text="Store each order once."), DataPart(data={"veto": ["C1"]})]:
        message = Message(message_id="m", role=Role.user, task_id=task and task.id, parts=[Part(root=part)])
        async for task, _ in client.send_message(message):
            states.append(task.status.state.value)
    fetched = await client.get_task(TaskQueryParams(id=task.id))
    names = [[artifact.name for artifact in seen.artifacts] for seen in (task, fetched)]
    print(json.dumps({"states": states, "streamed": names[0], "fetched": names[1]}))


asyncio.run(main(*sys.argv[1:]))
