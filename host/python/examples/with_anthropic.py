"""A tool loop with the anthropic library: python with_anthropic.py MODEL PROMPT"""

import sys

import anthropic
import toolcell

model, prompt = sys.argv[1:]
client = anthropic.Anthropic()
host = toolcell.Host(tools="tools")

messages = [{"role": "user", "content": prompt}]
while True:
    reply = client.messages.create(model=model, max_tokens=1024, messages=messages, tools=host.definitions("anthropic"))
    if reply.stop_reason != "tool_use":
        break
    messages += host.answer("anthropic", reply, with_turn=True)
print("".join(block.text for block in reply.content if block.type == "text"))
