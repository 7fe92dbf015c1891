"""A tool loop with the openai library: python with_openai.py MODEL PROMPT"""

import sys

import openai
import toolcell

model, prompt = sys.argv[1:]
client = openai.OpenAI()
host = toolcell.Host(tools="tools")

messages = [{"role": "user", "content": prompt}]
while True:
    reply = client.chat.completions.create(model=model, messages=messages, tools=host.definitions("openai"))
    if not reply.choices[0].message.tool_calls:
        break
    messages += host.answer("openai", reply, with_turn=True)
print(reply.choices[0].message.content)
