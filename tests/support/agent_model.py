"""A scripted model on loopback for the real Claude Code, Codex, Gemini CLI and OpenCode."""

import json
from inspect import isgenerator

from agent_wires import WIRES, Use
from endpoint import Endpoint, Reply
from scripted import Call, schema_in


def as_a_member(chat, script=None):
    """Answer one of the council's prompts, as `scripted.Call.answer` does."""
    if chat.results and "StructuredOutput" in chat.tools:
        return "Done."
    text = Call(chat.prompt, chat.schema or schema_in(chat.prompt)).answer(script)
    return Use("StructuredOutput", json.loads(text)) if "StructuredOutput" in chat.tools else text


class AgentModel(Endpoint):
    """`script(chat)` returns text, a `Use`, a list of them, or an HTTP `Reply`.

    Or it is a generator, which then holds that whole conversation: it yields a `Use` or a list of them, is sent
    what the tool or tools returned, and returns the last text.
    """

    def __init__(self, script=as_a_member):
        super().__init__(script, self._respond)
        self.chats, self.failures = [], []
        self._waiting = {}

    def __exit__(self, *error):
        super().__exit__(*error)
        if self.failures:
            raise self.failures[0]

    def _respond(self, received):
        path = received.path.partition("?")[0]
        ending = next((ending for ending in WIRES if path.endswith(ending)), None)
        if ending is None:
            return Reply(404, {})
        read, write = WIRES[ending]
        try:
            self.chats.append(chat := read(received.body, path))
            answer = self._answer(chat)
        except Exception as error:  # an HTTP error would only be tried again
            self.failures.append(error)
            answer = "The script failed."
        if isinstance(answer, Reply):
            return answer
        body = write(answer, []) if isinstance(answer, str) else write("", _listed(answer))
        if isinstance(body, dict):
            return Reply(200, body)
        return Reply(200, body.encode(), {"Content-Type": "text/event-stream"})

    def _answer(self, chat):
        if answered := self._waiting.keys() & chat.results.keys():
            conversation, asked = self._waiting.pop(answered.pop())
            sent = chat.results[asked.id] if isinstance(asked, Use) else [chat.results[u.id] for u in asked]
        else:
            conversation, sent = self.script(chat), None
            if not isgenerator(conversation):
                return conversation
        try:
            asked = conversation.send(sent)
        except StopIteration as end:
            return end.value
        self._waiting[_listed(asked)[0].id] = conversation, asked
        return asked


def _listed(uses):
    return [uses] if isinstance(uses, Use) else uses
