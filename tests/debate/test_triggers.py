"""Plain-language requests: the phrases that choose a debate, and the questions that only look like them."""

import pytest
from debating import ADVISORS, FELLOWS, SPECIALISTS, debate, seated
from hypothesis import given
from hypothesis import strategies as st

from council_graph import CouncilInputError
from council_graph.config.catalog import load_catalog
from council_graph.debate.planning import make_plan
from council_graph.debate.request import Request
from council_graph.debate.triggers import read_trigger

TABLE = ADVISORS[:5]
DASHES = ["—", "–", "-", "--", "‐", "‑", "‒", "―", "−", "－", ":"]
# The request, then the mode, depth, members and question that it asks for.
REQUESTS = [
    (
        "FlowCouncil Should we build on LiveKit or stay with VAPI?",
        *("deliberate", "quick", FELLOWS, "Should we build on LiveKit or stay with VAPI?"),
    ),
    (
        "FlowCouncil Deliberate, Deep — migrating to self-hosted voice infrastructure",
        *("deliberate", "deep", FELLOWS, "migrating to self-hosted voice infrastructure"),
    ),
    (
        "FlowCouncil review of this LinkedIn post: We are hiring!\nApply today.",
        *("review", "quick", FELLOWS, "review of this LinkedIn post: We are hiring!\nApply today."),
    ),
    (
        "FlowCouncil Brainstorm — how should we price FlowStay?",
        *("brainstorm", "quick", FELLOWS, "how should we price FlowStay?"),
    ),
    (
        "FlowCouncil Quick — is building a native app worth it at this stage?",
        *("deliberate", "quick", FELLOWS, "is building a native app worth it at this stage?"),
    ),
    (
        "FlowCouncil convene on our hotel onboarding flow",
        *("deliberate", "quick", FELLOWS, "our hotel onboarding flow"),
    ),
    ("FlowCouncil — Deep, Review — our deck", "review", "deep", FELLOWS, "our deck"),
    ("debate whether to raise prices", "roundtable", "quick", TABLE, "whether to raise prices"),
    ("what do you all think about remote work", "roundtable", "quick", TABLE, "remote work"),
    ("deep debate remote work", "roundtable", "deep", TABLE, "remote work"),
    ("argue about remote work", "roundtable", "deep", TABLE, "remote work"),
    ("have coach and investor argue about quitting", "duel", "quick", ["coach", "investor"], "quitting"),
    (
        "@strategist @investor what about a seed round",
        *("roundtable", "quick", ["strategist", "investor"], "what about a seed round"),
    ),
    ("@pm, @coach and @devil: 要不要涨价？", "roundtable", "quick", ["pm", "coach", "devil"], "要不要涨价？"),
    ("full review of our design", "vote", "quick", SPECIALISTS, "full review of our design"),
    ("/council Redis or Memcached?", "deliberate", "quick", FELLOWS, "Redis or Memcached?"),
    ("/council deep debate remote work", "roundtable", "deep", TABLE, "remote work"),
]
PLAIN = [
    "Deep learning or boosting?",
    "Review meetings are slow: drop them?",
    "Is @dataclass enough?",
    "@dataclass or @attrs?",
    "@tracer.wrap or manual spans?",
    "Deep-sea mining: invest?",
    "Quick fix or rewrite?",
    "Brainstorm sessions waste time: stop them?",
    "Deliberate practice or more projects?",
    "Debate is slowing us down: appoint a decider?",
    "Debate-driven design: worth it?",
    "Should we debate this or just ship?",
    "Have sales and support argue about it, or decide myself?",
    "We argue about pricing: hire a consultant?",
    "Full review of every pull request, or a sample?",
    "FlowCouncil's price: raise it?",
    "/councillors or /members as the URL?",
]


def planned(text, **flags):
    plan = make_plan(text, Request(**flags), load_catalog(), Request())
    return plan.mode.id, plan.depth, [member.id for member in plan.members], plan.question


@pytest.mark.parametrize(("text", "mode", "depth", "members", "question"), REQUESTS)
def test_a_trigger_works_in_any_case_with_any_dash(text, mode, depth, members, question):
    for case in (str, str.lower, str.upper, str.title):
        for dash in DASHES if "—" in text else ["—"]:
            assert planned(case(text.replace("—", dash))) == (mode, depth, members, case(question))


@pytest.mark.parametrize("dash", ["—", "–", "--", ":"])
def test_a_long_dash_needs_no_spaces(dash):
    assert planned(f"FlowCouncil Brainstorm{dash}names") == ("brainstorm", "quick", FELLOWS, "names")


@pytest.mark.parametrize("prefix", ["", "/council ", "FlowCouncil "])
@pytest.mark.parametrize("question", PLAIN)
def test_a_question_that_only_looks_like_a_trigger_stays_whole(prefix, question):
    assert planned(prefix + question) == ("deliberate", "quick", FELLOWS, question)


def test_words_that_could_be_either_stay_in_the_question():
    assert planned("Debate club or chess?")[3] == "Debate club or chess?"


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("FlowCouncil Brainstorm, Deep — names", {"mode": "review"}, ("review", "deep", 5)),
        ("FlowCouncil Brainstorm, Deep — names", {"depth": "quick"}, ("brainstorm", "quick", 5)),
        ("@coach @pm what about it", {"members": "devil"}, ("roundtable", "quick", 1)),
        ("@coach @pm what about it", {"agents": 3}, ("roundtable", "quick", 3)),
        ("@coach @pm what about it", {"personas": [{"name": "Buyer"}]}, ("roundtable", "quick", 1)),
        ("@coach @pm what about it", {"mode": "duel"}, ("duel", "quick", 2)),
        ("debate our pricing", {"mode": "examine"}, ("examine", "standard", 5)),
        ("Full review of our cloud strategy", {"mode": "examine"}, ("examine", "standard", 5)),
        ("Full review of our cloud strategy", {"agents": 2}, ("vote", "quick", 2)),
    ],
)
def test_flags_beat_triggers(text, flags, expected):
    result, _ = debate(question=text, research=False, **flags)
    assert (result.mode, result.depth, len(seated(result))) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("@strategist @invester what about it", "'investor'"),
        ("have coach and devl argue about it", "'devil'"),
        ("have coach and coach argue about it", "Duplicate"),
        ("FlowCouncil", "empty"),
        ("/council", "empty"),
        ("FlowCouncil Deep —", "empty"),
    ],
)
def test_a_request_that_cannot_work_is_refused(text, complaint):
    with pytest.raises(CouncilInputError, match=complaint):
        planned(text)


def test_one_line_confirms_the_mode_depth_and_topic(council, endpoint):
    ran = council("deep debate remote work", "--members", "coach", *endpoint.flags)
    (line,) = [line for line in ran.err.splitlines() if "roundtable" in line.lower()]
    assert "deep" in line.lower() and "remote work" in line
    assert "deep debate" not in endpoint.requests[0].prompt


WORDS = [
    "FlowCouncil",
    "/council",
    "debate",
    "Deep",
    "review",
    "@coach",
    "have",
    "and",
    "—",
    "-",
    ":",
    " ",
    "x?",
]


@given(st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_only_a_leading_phrase_is_ever_removed(text):
    assert text.strip().endswith(read_trigger(text, ["coach"]).question)
    assert read_trigger(f"Why {text}", ["coach"]).question == f"Why {text}".strip()
