"""A model on loopback that follows a script, in the wire formats of four APIs."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

INPUT_TOKENS = 100
OUTPUT_TOKENS = 20


class Say(NamedTuple):
    text: str


class Call(NamedTuple):
    """A tool call. `arguments` is text for a tool that takes free text."""

    tool: str
    arguments: dict | str
    namespace: str | None = None


class Refuse(NamedTuple):
    status: int


class MockModel(ThreadingHTTPServer):
    """Each request that offers tools gets the script's next turn. The last one repeats."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = [Say("Hello.")]
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def turn_for(self, body):
        self.requests.append(body)
        if not _offers_tools(json.loads(body)):
            return Say("An aside.")  # Agents also ask for titles and the like.
        if len(self.script) > 1:
            return self.script.pop(0)
        return self.script[0]

    def was_sent(self, text):
        return any(json.dumps(text)[1:-1] in body for body in self.requests)


def _offers_tools(request):
    """Codex lists them in an item of its input."""
    return any(part.get("tools") for part in (request, *request.get("input", ())))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self._send(404, "{}")

    do_HEAD = do_GET

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode("utf-8", "replace")
        if "count" in self.path.lower():
            self._send(200, json.dumps({"input_tokens": 1, "totalTokens": 1}))
            return
        turn = self.server.turn_for(body)
        call_id = f"call_{len(self.server.requests)}"
        if isinstance(turn, Refuse):
            error = {"type": "invalid_request_error", "message": "The mock refuses."}
            self._send(turn.status, json.dumps({"error": error | {"code": turn.status}}))
        elif "/messages" in self.path:
            self._stream(_anthropic(turn, call_id))
        elif "/responses" in self.path:
            self._stream(_openai_responses(turn, call_id))
        elif "/chat/completions" in self.path:
            self._stream([*_openai_chat(turn, call_id), "[DONE]"])
        elif "stream" in self.path:
            self._stream([_gemini(turn)])
        else:
            self._send(200, json.dumps(_gemini(turn)))

    def _stream(self, events):
        self._send(200, "".join(map(_as_server_sent_event, events)), "text/event-stream")

    def _send(self, status, text, content_type="application/json"):
        data = text.encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _as_server_sent_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _anthropic(turn, call_id):
    if isinstance(turn, Call):
        block = {"type": "tool_use", "id": call_id, "name": turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
        stop_reason = "tool_use"
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": turn.text}
        stop_reason = "end_turn"
    message = {
        "id": f"message_{call_id}",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0},
    }
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    usage = {"output_tokens": OUTPUT_TOKENS}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai_responses(turn, call_id):
    if isinstance(turn, Say):
        content = [{"type": "output_text", "text": turn.text}]
        item = {"type": "message", "role": "assistant", "id": call_id, "content": content}
    elif isinstance(turn.arguments, str):
        item = {"type": "custom_tool_call", "name": turn.tool, "input": turn.arguments}
        item["call_id"] = call_id
    else:
        item = {"type": "function_call", "name": turn.tool, "namespace": turn.namespace}
        item |= {"call_id": call_id, "arguments": json.dumps(turn.arguments)}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    yield {"type": "response.created", "response": {"id": call_id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": call_id, "usage": usage}}


def _openai_chat(turn, call_id):
    if isinstance(turn, Call):
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        call = {"index": 0, "id": call_id, "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
        finish_reason = "tool_calls"
    else:
        delta = {"role": "assistant", "content": turn.text}
        finish_reason = "stop"
    chunk = {"id": call_id, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    yield chunk | {"choices": [{"index": 0, "delta": delta}]}
    last_choice = {"index": 0, "delta": {}, "finish_reason": finish_reason}
    yield chunk | {"choices": [last_choice], "usage": usage}


def _gemini(turn):
    if isinstance(turn, Call):
        part = {"functionCall": {"name": turn.tool, "args": turn.arguments}}
    else:
        part = {"text": turn.text}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }
