"""An asyncio tool loop with the pi-llm library: python with_pi.py MODEL PROMPT"""

import asyncio
import os
import sys
import time

import pi_llm
import toolcell


async def main(model_id: str, prompt: str) -> None:
    pi_llm.register_builtin_providers()
    model = pi_llm.get_model("openai", model_id)
    model.base_url = os.environ.get("OPENAI_BASE_URL", model.base_url)
    host = await toolcell.Host.aopen(tools="tools")

    messages = [{"role": "user", "content": prompt, "timestamp": int(time.time() * 1000)}]
    while True:
        reply = await pi_llm.complete(model, pi_llm.Context(messages=messages, tools=host.definitions("pi")))
        if reply.stop_reason != "toolUse":
            break
        messages += await host.aanswer("pi", reply, with_turn=True)
    print(reply.error_message or "".join(block.text for block in reply.content if block.type == "text"))


asyncio.run(main(*sys.argv[1:]))
