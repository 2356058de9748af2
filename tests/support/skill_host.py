"""A script that follows SKILL.md as a host would, through each real agent's own tools and sub-agents."""

import json
import re
import shlex
from pathlib import Path

from agent_wires import Use
from scripted import fill

QUESTIONS = [{"text": "What does a free user cost?", "assumption": "Next to nothing."}]
USERS_ANSWER = "About $2 a month"


class Tools:
    """One program's tools. Each method is a step of a conversation: use it with `yield from`."""

    in_background = False

    def load_skill(self, chat):
        """The skill's folder, and text that holds its instructions."""
        text = yield self.skill
        folder = re.search(self.folder, text)
        assert folder, text
        return folder[1], text

    def read(self, path):
        return (yield Use(self.reader, {self.path_key: path}))

    def write(self, path, text):
        yield Use(self.writer, {self.path_key: str(Path(path).absolute()), "content": text})

    def shell(self, command):
        return (yield Use(self.runner, {"command": command, "description": "Run the council"}))

    def ask(self, questions):
        """With no question tool, the test speaks for the user."""
        yield from ()
        return USERS_ANSWER

    def delegate(self, tasks):
        """Each task is a sentence, and the hired member's type or None."""
        yield [self.subagent(sentence, kind or self.general) for sentence, kind in tasks]


class Claude(Tools):
    reader, writer, runner, path_key, general = "Read", "Write", "Bash", "file_path", "general-purpose"
    folder = r"Base directory for this skill: (.+)"
    # In a terminal, it has no other way to run a sub-agent.
    in_background = True

    def load_skill(self, chat):
        if not re.search(self.folder, chat.prompt):
            yield Use("Skill", {"skill": re.search(r"^- ([\w:]*council): Convenes", chat.prompt, re.M)[1]})
        return re.search(self.folder, self.latest().prompt)[1], self.latest().prompt

    def subagent(self, sentence, kind):
        return Use("Agent", {"description": "One turn", "prompt": sentence, "subagent_type": kind})

    def ask(self, questions):
        options = [
            {"label": label, "description": ""} for label in (USERS_ANSWER, questions[0]["assumption"])
        ]
        asked = {
            "question": questions[0]["text"],
            "header": "Council",
            "options": options,
            "multiSelect": False,
        }
        return (yield Use("AskUserQuestion", {"questions": [asked]}))


class Gemini(Tools):
    reader, writer, runner, path_key = "read_file", "write_file", "run_shell_command", "file_path"
    general, skill = "generalist", Use("activate_skill", {"name": "council"})
    folder = r"(/.+/skills/council)/"

    def subagent(self, sentence, kind):
        return Use("invoke_agent", {"agent_name": kind, "prompt": sentence})


class OpenCode(Tools):
    reader, writer, runner, path_key = "read", "write", "bash", "filePath"
    general, skill = "general", Use("skill", {"name": "council"})
    folder = r"Base directory for this skill: (?:file://)?(.+)"

    def subagent(self, sentence, kind):
        return Use("task", {"description": "One turn", "prompt": sentence, "subagent_type": kind})


class Codex(Tools):
    def load_skill(self, chat):
        yield from ()
        return re.search(r"<name>council</name>\s*<path>(.+?)/SKILL.md</path>", chat.prompt)[1], chat.prompt

    def read(self, path):
        return self.shell(f"cat {shlex.quote(path)}")

    def write(self, path, text):
        patch = "\n".join(["*** Begin Patch", f"*** Add File: {path}", f"+{text}", "*** End Patch"])
        yield Use("exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"})

    def shell(self, command):
        output, step = "", Use("exec_command", {"cmd": command, "yield_time_ms": 30_000})
        for _ in range(3):
            header, _, text = (yield step).partition("Output:\n")
            output += text
            if not (running := re.search(r"session ID (\d+)", header)):
                return output
            step = Use("write_stdin", {"session_id": int(running[1]), "yield_time_ms": 30_000})
        raise AssertionError(f"It hangs in Codex's sandbox: {command}\n{output}")

    def delegate(self, tasks):
        started = []
        for sentence, kind in tasks:
            task = {"message": sentence} | ({"agent_type": kind} if kind else {})
            started.append(json.loads((yield Use("spawn_agent", task, "multi_agent_v1")))["agent_id"])
        for agent in started:
            yield Use("wait_agent", {"targets": [agent], "timeout_ms": 120_000}, "multi_agent_v1")
            yield Use("close_agent", {"target": agent}, "multi_agent_v1")


def printed_object(output):
    """The tools mix the progress lines of stderr with the JSON of stdout."""
    start = re.search(r"^(?:Output: )?(\{)", output, re.MULTILINE)
    assert start, output
    return json.JSONDecoder().raw_decode(output, start.start(1))[0]


class Host:
    """The script. `kind_of(request)` names the sub-agent to use, or None for the general one."""

    def __init__(self, model, tools, question, kind_of=lambda request: None, asks=False):
        self.tools, self.question, self.kind_of, self.asks = tools, question, kind_of, asks
        self.verdict = None
        self.requests, self.contexts, self.printed = {}, {}, []
        tools.latest = lambda: model.chats[-1]
        model.script = self

    def __call__(self, chat):
        if task := re.search(r"Read (/.+) and do what it says", chat.prompt):
            self.contexts[task[1]] = chat.prompt
            return self.member(self.requests[task[1]], chat)
        return self.lead(chat) if chat.tools and not self.verdict else "Noted."

    def lead(self, chat):
        folder, skill = yield from self.tools.load_skill(chat)
        council = re.search(r"`COUNCIL` stands for `(.+?)`", skill)[1]
        council = council.replace("SCRIPT", shlex.quote(f"{folder}/scripts/council"))
        doctor, start = (line.replace("COUNCIL", council) for line in re.findall(r"^COUNCIL .+", skill, re.M))
        sentence = re.search(r"Tell it only:\s+`(.+?)`", skill)[1]

        found = yield from self.tools.shell(doctor)
        if set_up := re.search(r"First run: (.+)", found):
            found = yield from self.tools.shell(set_up[1])
        assert printed_object(found)["council_model"] is None
        yield from self.tools.write(start.rpartition("< ")[2], self.question)
        command = start
        for _ in range(10):
            self.printed.append((yield from self.tools.shell(command)))
            step = printed_object(self.printed[-1])
            if step["status"] != "waiting":
                self.verdict = step["verdict_markdown"]
                return self.verdict
            if step["requests"][0]["kind"] == "user":
                reply = yield from self.tools.ask(step["requests"][0]["questions"])
                yield from self.tools.write(".council/input/reply.txt", reply)
                command = f"{step['next']} --note - < .council/input/reply.txt"
                continue
            waiting = {request["prompt_file"]: request for request in step["requests"]}
            assert not waiting.keys() & self.requests.keys(), "An answer was not written."
            self.requests |= waiting
            tasks = [(sentence.replace("PROMPT_FILE", path), self.kind_of(r)) for path, r in waiting.items()]
            yield from self.tools.delegate(tasks)
            command = step["next"] + " --wait" * self.tools.in_background
        raise AssertionError("The debate does not end.")

    def member(self, request, chat):
        prompt = yield from self.tools.read(request["prompt_file"])
        assert request["answer_file"] in prompt, prompt[-500:]
        schema = json.loads(Path(request["schema_file"]).read_text())
        answer = fill(schema, request["id"])
        if self.asks and "questions" in answer:
            answer["questions"] = QUESTIONS
        yield from self.tools.write(request["answer_file"], json.dumps(answer))
        if "complete_task" in chat.tools:
            yield Use("complete_task", {"result": "done"})
        return "done"
