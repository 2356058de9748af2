import io
import json
import random
import re
import sys
from base64 import b64decode, b64encode
from pathlib import Path

import pytest
from debating import debate, hosted, write
from endpoint import anthropic_reply, google_reply
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import MessagesState, StateGraph
from PIL import Image
from reliability_support import error
from scripted import Call, schema_in

from council_graph import CouncilInputError, convene
from council_graph.sources.files import read_files

ASK = ("Is this mock-up clear?", "-m", "vote", "--json")
PLAYED = {"openai": None, "anthropic": anthropic_reply, "google": google_reply}


def saved(kind="PNG", size=(60, 40), image=None, **options):
    (image or Image.new("RGB", size, "teal")).save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def noise(side):
    return Image.frombytes("RGB", (side, side), random.Random(1).randbytes(3 * side * side))


def pictures_in(request):
    """The type and the bytes of each, in the place where its provider looks."""
    first = (request.body.get("contents") or request.body["messages"])[0]
    found = []
    for part in first.get("parts") or first["content"]:
        if "inlineData" in part:
            kind = part["inlineData"].get("mimeType") or part["inlineData"]["mime_type"]
            found.append((kind, b64decode(part["inlineData"]["data"], "-_")))
        elif "/anthropic/" in request.path and "source" in part:
            found.append((part["source"]["media_type"], b64decode(part["source"]["data"])))
        elif request.path.endswith("/chat/completions") and "image_url" in part:
            kind, data = re.fullmatch("data:(.+);base64,(.+)", part["image_url"]["url"]).groups()
            found.append((kind, b64decode(data)))
    return found


def read(name, data):
    reading = read_files([write(name, data)], limit=1_000)
    return Image.open(io.BytesIO(b64decode(reading.pictures[name].base64))), reading.notes


@pytest.mark.parametrize("words", [10, 5_000], ids=["short", "cached"])
@pytest.mark.parametrize("provider", PLAYED)
def test_every_call_carries_every_picture(council, homes, monkeypatch, provider, words):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "test-key")
    homes.intercept = PLAYED[provider]
    pictures = [(f"image/{kind}", saved(kind)) for kind in ("png", "jpeg", "webp")]
    # Whatever their names say.
    files = [
        write("plan.md", "plan " * words),
        *(write(f"{n}.png", data) for n, (_, data) in enumerate(pictures)),
    ]
    result = council(*ASK, "--model", f"{provider}:m", *(f"--file={file}" for file in files)).json
    assert result["status"] == "complete"
    assert [source["name"] for source in result["sources"]] == ["plan.md", "0.png", "1.png", "2.png"]
    assert [pictures_in(request) for request in homes.requests] == [pictures] * result["usage"]["calls"]
    assert 'Source S2, "0.png", is the picture' in homes.requests[0].prompt


def test_a_resumed_run_a_follow_up_and_a_revisit_have_the_picture_once_its_file_is_gone(council, endpoint):
    old, new = saved(image=noise(100)), saved("JPEG")
    endpoint.intercept = lambda request: error(401, "No.") if len(endpoint.requests) > 2 else None
    failed = council(*ASK, "-f", write("old.png", old), *endpoint.flags).json
    assert failed["status"] == "failed"
    Path("old.png").unlink()
    endpoint.intercept = None
    for words, expected in (
        (["resume", failed["run_id"]], [old]),
        (["followup", failed["run_id"], "Why?"], [old]),
        (["revisit", failed["run_id"], "It was redrawn.", "-f", write("new.jpg", new)], [old, new]),
    ):
        endpoint.requests.clear()
        assert council(*words, *endpoint.flags).status == 0
        assert {tuple(data for _, data in pictures_in(request)) for request in endpoint.requests} == {
            tuple(expected)
        }
    stored = (
        path.read_bytes() for path in Path(".council/runs", failed["run_id"]).rglob("*") if path.is_file()
    )
    assert sum(data.count(b64encode(old)[:1_000]) for data in stored) == 1


def test_the_host_is_given_a_file_to_open(council):
    result, stops = hosted(council, *ASK[:3], "-f", write("mock.webp", saved("WEBP")))
    assert result["status"] == "complete"
    for call in (call for stop in stops for call in stop):
        path = re.search(r"a picture to open and look at:\n- (.+\.webp)$", call.prompt, re.M)[1]
        assert Path(path).read_bytes() == saved("WEBP")


def test_a_seated_agent_is_sent_the_picture():
    seen = []

    def answer(state):
        seen.append([block["type"] for block in state["messages"][0].content_blocks])
        prompt = state["messages"][0].text
        return {"messages": [AIMessage(Call(prompt, schema_in(prompt)).answer(None))]}

    agent = StateGraph(MessagesState).add_node(answer).set_entry_point("answer").compile()
    assert convene("Clear?", mode="vote", model=agent, files=write("a.png", saved())).status == "complete"
    assert seen and all(kinds == ["text", "image", "text"] for kinds in seen)


@pytest.mark.parametrize("model", ["local", f"cmd:{sys.executable}", RunnableLambda(str)])
def test_a_speaker_that_takes_only_text_is_refused_before_any_call(model):
    with pytest.raises(CouncilInputError, match=r"cannot see pictures\. .* leave out a\.png"):
        debate(lambda call: pytest.fail("called"), files=write("a.png", saved()), moderator_model=model)


def test_nor_can_it_take_over_a_run_that_has_a_picture(council, endpoint):
    run = council(*ASK, "-f", write("a.png", saved()), *endpoint.flags).json["run_id"]
    ran = council("followup", run, "Why?", "--model", f"cmd:{sys.executable}")
    assert ran.status and "cannot see pictures" in ran.err


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (404, "No endpoints found that support image input"),
        (400, "Failed to deserialize the JSON body: unknown variant `image_url`, expected `text`"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (400, "tiny is not a multimodal model"),
        (400, "messages[0].content must be a string"),
    ],
)
def test_a_model_that_cannot_see_stops_the_run_at_its_first_call(council, endpoint, status, message):
    endpoint.intercept = lambda request: error(status, message)
    result = council(*ASK, "-f", write("a.png", saved()), *endpoint.flags).json
    assert "cannot see pictures" in result["error"] and "leave out a.png" in result["error"]
    assert len(endpoint.requests) == 1


def test_words_from_a_picture_are_unverified_and_a_false_quote_from_a_text_is_still_false():
    quotes = [("S2", "Start your free trial"), ("S1", "Start your free trial"), ("S2", "We launch in May")]
    said = {
        "evidence": [{"claim": "So.", "source": source, "quote": quote} for source, quote in quotes],
        "findings": [{"text": "Too faint.", "severity": "major", "quote": "Cancel at any time"}],
    }
    files = [write("plan.md", "We launch in May."), write("a.png", saved())]
    turn = debate(lambda call: said, mode="vote", files=files)[0].turns[0]
    assert [item.check for item in turn.evidence] == ["unverified", "not_found", "quoted"]
    assert turn.findings[0].evidence[0].check == "unverified"


def test_a_picture_does_not_excuse_a_findings_misquote_of_a_text():
    quotes = ["The round closed at $8M", "The board said that we can", "The round is open to all"]
    said = {"findings": [{"text": quote, "severity": "major", "quote": quote} for quote in quotes]}
    files = [
        write("plan.md", "The round closed at $5M. The board said that we can't."),
        write("a.png", saved()),
    ]
    turn = debate(lambda call: said, mode="vote", files=files)[0].turns[0]
    assert [finding.evidence[0].check for finding in turn.findings] == [
        "not_found",
        "not_found",
        "unverified",
    ]


@pytest.mark.parametrize(("cited", "flags"), [("S1", ["unknown_link"]), ("S2", [])])
def test_a_link_is_taken_on_trust_only_in_a_turn_that_cites_the_picture(cited, flags):
    said = {"argument": "See https://example.com/terms.", "evidence": [{"claim": "So.", "source": cited}]}
    files = [write("plan.md", "We launch in May."), write("a.png", saved())]
    assert debate(lambda call: said, mode="vote", members="sentinel", files=files)[0].turns[0].flags == flags


def test_the_dry_run_counts_a_picture_in_every_call_by_its_area(council):
    def planned(*more):
        return council(*ASK, "--dry-run", "--model", "openai:m", *more).json

    without, seen = planned(), planned("-f", write("a.png", saved(size=(1_000, 750))))
    assert seen["tokens"]["least"] - without["tokens"]["least"] == 1_000 * seen["calls"]["least"]


def test_a_piped_picture_is_read(council, endpoint):
    assert "base64" not in json.dumps(council(*ASK, "-f", "-", *endpoint.flags, stdin=saved()).json)
    assert pictures_in(endpoint.requests[0]) == [("image/png", saved())]


def test_a_folders_pictures_are_left_out_unless_named():
    write("app/a.md", "Text.")
    reading = read_files(
        ["app", write("app/mock.png", saved()), write("app/logo.png", saved()).parent], limit=99
    )
    assert list(reading.pictures) == ["app/mock.png"]
    assert reading.notes == ["Left out of app (pictures, which need their own -f): app/logo.png."]


def test_a_photo_is_sent_upright_and_without_its_place():
    tags = Image.Exif()
    tags[0x0112], tags[0x8825] = 6, {1: "N"}
    image, notes = read("photo.jpg", saved("JPEG", exif=tags))
    assert (image.size, dict(image.getexif()), notes) == ((40, 60), {}, [])


def test_a_picture_that_providers_would_refuse_is_made_smaller_with_a_warning():
    for data, size in ((saved(image=noise(1_200)), (1_200, 1_200)), (saved(size=(100, 16_000)), (50, 8_000))):
        image, (note,) = read("big.png", data)
        assert (image.format, image.size) == ("JPEG", size) and "too large for some models" in note


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (lambda: [saved(image=noise(50))[:2_000]], "0.png is damaged"),
        (lambda: [saved() + bytes(20_000_000)], "0.png is over the limit for a picture, 20 MB"),
        (lambda: [saved(image=Image.new("1", (8_000, 8_000)))], "50 megapixels"),
        (lambda: [saved()] * 21, "at most 20 pictures"),
        (lambda: [saved(image=noise(1_000))] * 5, "over 14 MB in all"),
        (lambda: [saved("GIF")], "PNG, JPEG or WebP"),
    ],
)
def test_a_damaged_picture_or_one_past_a_limit_is_refused(files, reason):
    with pytest.raises(CouncilInputError, match=reason):
        debate(files=[write(f"{n}.png", data) for n, data in enumerate(files())])
