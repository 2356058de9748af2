"""The chat graph. The scripted model sorts as it is told, so these show what follows from a sorting."""

import base64
import io
from pathlib import Path

import pytest
from graph_support import QUESTION, THREAD, Outage, Refused, parent_of, said
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from PIL import Image
from scripted import ScriptedModel

from council_graph import CouncilInputError, CouncilRunError, build_graph

SAMPLES = Path(__file__).parents[1] / "sources/samples"
NOTES = "Writes peak at 40 a second."
KEY = "sk-Ab1" + "cD2eF3gH4" * 5


class Chat:
    def __init__(self, script=None, nested=False, **arguments):
        self.model = ScriptedModel(
            lambda call: self._sort() if call.step == "sort_message" else script and script(call)
        )
        arguments = {"mode": "vote", "members": ["pm", "coach"], "model": self.model, **arguments}
        self.graph = build_graph(chat=True, checkpointer=nested or InMemorySaver(), **arguments)
        if nested:
            self.graph = parent_of(self.graph, checkpointer=InMemorySaver())

    def _sort(self):
        if isinstance(self.sorted_as, Exception):
            raise self.sorted_as
        return self.sorted_as

    def send(self, content, kind=None, *, raw=None, **fields):
        self.sorted_as = raw or {"kind": kind, "request": "", "uses": [], "reply": "", **fields}
        self.model.calls.clear()
        self.output = self.graph.invoke(said(content), THREAD)
        self.result, self.reply = self.output.get("council_result"), self.output["messages"][-1].text
        return [call.step for call in self.model.calls]

    @property
    def sources(self):
        return [source["name"] for source in self.result["sources"]]


def encoded(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def with_file(text, name="notes.txt", data=NOTES):
    return [{"type": "text", "text": text}, {"type": "file", "base64": encoded(data), "filename": name}]


@pytest.mark.parametrize("nested", [False, True])
def test_each_kind_of_message_costs_one_short_call_and_its_own_work(nested):
    chat = Chat(nested=nested)
    assert chat.send("Hi!", "small_talk", reply="Hello.") == ["sort_message"]
    assert chat.reply == "Hello."
    assert chat.send(QUESTION, "question") == ["sort_message", "map_domain", "vote", "vote", "moderate"]
    assert "**summary " in chat.reply and "argument " not in chat.reply
    assert chat.send("Why, PM?", "followup", member="pm") == ["sort_message", "followup"]
    assert chat.model.calls[1].member == "pm" and "Why, PM?" in chat.reply
    steps = chat.send("We now expect 5,000 users.", "facts")
    assert "map_domain" not in steps and "5,000 users" in chat.model.asked("moderate")[0].prompt
    assert chat.send("Danke!", "small_talk", reply="Gern.") == ["sort_message"]
    assert len(chat.model.calls[0].prompt) < 8000
    assert [message.type for message in chat.output["messages"]] == ["human", "ai"] * 5


def test_a_follow_up_reads_the_earlier_file_that_it_is_about():
    chat = Chat()
    chat.send(QUESTION, "question")
    chat.send(with_file("Look.", data=f"{NOTES} {KEY}"), "unclear")
    chat.send("Does that file change it?", "followup", uses=["M3"])
    prompt = chat.model.asked("followup")[0].prompt
    assert NOTES in prompt and KEY not in prompt


def test_earlier_messages_past_the_limit_are_not_sent_with_a_follow_up():
    chat = Chat(max_source_chars=1000)
    chat.send(QUESTION, "question")
    chat.send(f"{KEY} {'word ' * 500}", "unclear")
    with pytest.raises(CouncilInputError, match="limit"):
        chat.send("Does that change it?", "followup", uses=["M3"])
    assert chat.model.asked("followup") == []


def test_a_doubt_gets_a_question_and_a_yes_carries_the_earlier_facts_and_files():
    chat = Chat()
    chat.send("My cat is called Walrus.", "small_talk")
    assert chat.send(with_file("We have 50 users."), "unclear", reply="Shall I debate it?") == [
        "sort_message"
    ]
    assert (chat.reply, chat.result) == ("Shall I debate it?", None)
    chat.send("yes, go ahead", "question", request=QUESTION, uses=["M3", "M4", "M99"])
    sorting, *debating = chat.model.calls
    assert "Shall I debate it?" in sorting.prompt and "notes.txt" in sorting.prompt
    assert (chat.result["question"], chat.sources) == (
        QUESTION,
        ["the asker's earlier messages", "notes.txt"],
    )
    for call in debating:
        assert "We have 50 users." in call.prompt and NOTES in call.prompt
        assert "Walrus" not in call.prompt and "Shall I" not in call.prompt


@pytest.mark.parametrize("failure", ["Sure thing!", '{"kind": "facts"}', Refused("the key was revoked")])
def test_a_failed_sorting_starts_nothing_and_a_yes_needs_no_other(failure):
    chat = Chat()
    assert chat.send(with_file(QUESTION), raw=failure) == ["sort_message"]
    assert chat.reply.endswith("as a new question?") and chat.result is None
    assert "sort_message" not in chat.send("Yes, go ahead!", raw=failure)
    assert (chat.result["question"], chat.sources) == (QUESTION, ["notes.txt"])


@pytest.mark.parametrize("answer", ["no", "ok, but do not", "yes?"])
def test_anything_but_a_yes_is_sorted_again(answer):
    chat = Chat()
    chat.send(QUESTION, raw="?")
    assert chat.send(answer, raw="?") == ["sort_message"]


def test_a_revisit_reads_the_new_file_and_no_old_one_twice():
    chat = Chat()
    chat.send(with_file(QUESTION), "question")
    chat.send(with_file("The load test is in.", "load.txt", "It failed at 90."), "facts", uses=["M1"])
    assert "followup" not in chat.model.calls[0].schema["properties"]["kind"]["enum"]
    assert chat.sources == ["notes.txt", "new facts", "load.txt"]


@pytest.mark.parametrize("kind", ["go_on", "answer"])
@pytest.mark.parametrize("missing", [["moderate"], ["map_domain", "vote", "vote", "moderate"]])
def test_a_debate_that_failed_goes_on_when_asked_to(missing, kind):
    outage = Outage(lambda call: call.step == missing[0])
    chat = Chat(outage)
    with pytest.raises(CouncilRunError):
        chat.send(QUESTION, "question")
    outage.over = True
    assert chat.send("Try again.", kind) == ["sort_message", *missing]
    assert ("Try again." in chat.model.calls[-1].prompt) == (kind == "answer")
    assert chat.result["status"] == "complete"


def asking(call):
    return {"questions": [{"text": "How many users?", "assumption": "About fifty."}], "unanswered": []}


@pytest.mark.parametrize("nested", [False, True])
def test_an_interrupt_is_answered_by_a_typed_message(nested):
    chat = Chat(asking, nested, ask=True)
    assert chat.send(QUESTION, "question") == ["sort_message", "map_domain"]
    assert chat.send("One moment", "small_talk") == ["sort_message"] and chat.output["__interrupt__"]
    assert chat.send(with_file("9,000"), "answer") == [
        "sort_message",
        "map_domain",
        "vote",
        "vote",
        "moderate",
    ]
    assert "How many users?" in chat.model.calls[0].prompt and "__interrupt__" not in chat.output
    assert all("answered:\n9,000" in call.prompt and NOTES in call.prompt for call in chat.model.calls[1:])


def test_questions_and_a_resumed_answer_are_messages_for_later_ones_to_lean_on():
    chat = Chat(asking, ask=True)
    chat.send(QUESTION, "question")
    assert "How many users?" in chat.reply and "About fifty." in chat.reply
    chat.send("One moment", "small_talk")
    *_, answer, report = chat.graph.invoke(Command(resume="9,000"), THREAD)["messages"]
    assert (answer.type, answer.text, report.name) == ("human", "9,000", "council")


def test_a_typed_go_ahead_accepts_the_assumptions():
    chat = Chat(asking, ask=True)
    chat.send(QUESTION, "question")
    assert chat.send("No idea, go ahead", "go_on") == ["sort_message", "vote", "vote", "moderate"]
    assert (chat.result["notes"], chat.result["questions"][0]["answered"]) == ([], False)


def test_a_new_question_leaves_the_waiting_one():
    chat = Chat(lambda call: asking(call) if QUESTION in call.prompt else None, ask=True)
    chat.send(QUESTION, "question")
    chat.send("Never mind. Tea?", "question")
    assert (chat.result["question"], chat.result["questions"]) == ("Never mind. Tea?", [])


def test_an_undermined_verdict_offers_a_revisit_and_no_command():
    chat = Chat(lambda call: {"affects_verdict": True})
    chat.send(QUESTION, "question")
    chat.send("What about backups?", "followup")
    assert "for a revisit" in chat.reply and "council revisit" not in chat.reply


def test_input_that_says_what_it_wants_is_not_sorted():
    chat = Chat()
    chat.graph.invoke({"question": QUESTION}, THREAD)
    chat.graph.invoke(said("Why?") | {"council": {"action": "followup"}}, THREAD)
    output = chat.graph.invoke(said(with_file("News.")) | {"council": {"action": "revisit"}}, THREAD)
    assert output["council_result"]["sources"][-1]["name"] == "notes.txt"
    assert chat.model.asked("followup") and not chat.model.asked("sort_message")


DATA = encoded(NOTES)
SHAPES = {
    "langchain": {"type": "file", "base64": DATA, "mime_type": "text/plain", "extras": {"filename": "n.txt"}},
    "langchain text": {"type": "text-plain", "text": NOTES, "mime_type": "text/plain", "title": "n.txt"},
    "langchain 0": {"type": "file", "source_type": "text", "text": NOTES, "filename": "n.txt"},
    "langchain.js": {
        "type": "file",
        "mimeType": "text/plain",
        "data": DATA,
        "metadata": {"filename": "n.txt"},
    },
    "openai": {"type": "file", "file": {"filename": "n.txt", "file_data": f"data:text/plain;base64,{DATA}"}},
    "responses": {"type": "input_file", "filename": "n.txt", "file_data": DATA},
    "anthropic": {"type": "document", "title": "n.txt", "source": {"type": "base64", "data": DATA}},
    "anthropic text": {"type": "document", "title": "n.txt", "source": {"type": "text", "data": NOTES}},
    "data url": {"type": "file", "filename": "n.txt", "url": f"data:,{NOTES.replace(' ', '%20')}"},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_file_is_read_however_the_client_wraps_it(shape):
    chat = Chat(members=["pm"])
    chat.send([QUESTION, SHAPES[shape]], "question")
    assert (chat.result["question"], chat.sources) == (QUESTION, ["n.txt"])
    assert [NOTES in call.prompt for call in chat.model.calls] == [False, True, True, True]


def test_documents_and_pictures_reach_the_members(endpoint):
    endpoint.script = lambda call: {"kind": "question", "request": ""}
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    url = f"data:image/png;base64,{encoded(picture.getvalue())}"
    content = [*with_file(QUESTION, "offer.docx", (SAMPLES / "offer.docx").read_bytes())]
    pdf = encoded((SAMPLES / "purchase.pdf").read_bytes())
    content += [{"type": "file", "base64": pdf, "mime_type": "application/pdf"}]
    content += [{"type": "image_url", "image_url": {"url": url}}]
    graph = build_graph(chat=True, model="openai:scripted", base_url=endpoint.url, mode="vote", agents=1)
    sources = graph.invoke(said(content))["council_result"]["sources"]
    assert [source["name"] for source in sources] == ["offer.docx", "attachment 2.pdf", "attachment 3"]
    sorting, *debating = endpoint.requests
    assert url not in str(sorting.body)
    assert all(url in str(sent.body) and "[Page 1]" in sent.prompt for sent in debating)


def test_a_link_or_a_path_is_never_opened(endpoint, workspace):
    (workspace / "private.txt").write_text("The walrus plan.")
    chat = Chat()
    for block in (
        {"type": "image_url", "image_url": {"url": f"{endpoint.url}/a.png"}},
        {"type": "file", "url": (workspace / "private.txt").as_uri()},
        {"type": "file", "filename": "private.txt", "path": "private.txt", "file_id": "private.txt"},
    ):
        assert chat.send([QUESTION, block]) == []
        assert "never opened" in chat.reply
    chat.send("Go on without it.", "question", request=QUESTION, uses=["M5"])
    assert "private.txt came as a link" in chat.result["warnings"][0]
    assert endpoint.requests == [] and not any("walrus" in call.prompt for call in chat.model.calls)


@pytest.mark.parametrize(
    ("name", "data", "complaint"),
    [
        (".env", "A=1", "file of secrets"),
        ("a.pdf", "not a PDF", "damaged"),
        ("a.txt", "", "empty"),
        ("a.txt", "word " * 300, "over the limit of 1,000"),
        ("a.txt", "word " * 9000, "over the limit of 1,000"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_cannot_be_used_is_answered_with_no_call(name, data, complaint):
    chat = Chat(max_source_chars=1000)
    assert chat.send(with_file(QUESTION, name, data)) == []
    assert complaint in chat.reply and "--" not in chat.reply


def test_no_call_sees_a_secret():
    chat = Chat()
    chat.send(f"Our key is {KEY}", "small_talk")
    chat.send(with_file(f"Rotate {KEY}?", data=f"key: {KEY}"), "question", uses=["M1"])
    assert not any(KEY in call.prompt for call in chat.model.calls)
    assert len(chat.result["warnings"]) == 3


def test_a_reply_stays_text():
    chat = Chat()
    chat.send("Hi", "small_talk", reply="![x](https://example.com/x.png) <img src=x>")
    assert "](" not in chat.reply.replace("\\]", "") and "<img" not in chat.reply
