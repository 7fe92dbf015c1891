"""A model on loopback that calls one tool and then repeats its result, over three of the vendors' APIs."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def chat_completions(request, name, arguments):
    assert name in [tool["function"]["name"] for tool in request["tools"]]
    *earlier, last = request["messages"]
    if last["role"] == "tool":
        assert earlier[-1]["tool_calls"][0]["id"] == last["tool_call_id"] == "call_1"
        message, reason = {"content": f"It gave {last['content']}."}, "stop"
    else:
        call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
    return {"id": "chat_1", "object": "chat.completion", "created": 0, "model": "mock", "choices": [choice]}


def messages(request, name, arguments):
    assert name in [tool["name"] for tool in request["tools"]]
    block, reason = {"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments}, "tool_use"
    if len(request["messages"]) > 1:
        [use], [result] = (each["content"] for each in request["messages"][-2:])
        assert (use, result["tool_use_id"]) == (block, "toolu_1")
        text = result["content"] if isinstance(result["content"], str) else result["content"][0]["text"]
        block, reason = {"type": "text", "text": f"It gave {text}."}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "usage": usage}
    return {**head, "content": [block], "stop_reason": reason}


def responses(request, name, arguments):
    assert name in [tool["name"] for tool in request["tools"]]
    *earlier, last = request["input"]
    if last.get("type") == "function_call_output":
        assert earlier[-1]["call_id"] == last["call_id"] == "call_1"
        content = [{"type": "output_text", "text": f"It gave {last['output']}.", "annotations": []}]
        item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
        middle = []
    else:
        item = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": name}
        item["arguments"] = json.dumps(arguments)
        middle = [{"type": "response.function_call_arguments.done", "output_index": 0, "arguments": item["arguments"]}]
    return [
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        *middle,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": "resp_1", "status": "completed", "output": [item]}},
    ]


@contextlib.contextmanager
def model_mock(name, arguments):
    """Gives the server's URL."""
    routes = {"/v1/chat/completions": chat_completions, "/v1/messages": messages, "/v1/responses": responses}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply, streamed = routes[self.path](request, name, arguments), request.get("stream")
            body = "".join(f"data: {json.dumps(event)}\n\n" for event in reply) if streamed else json.dumps(reply)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
