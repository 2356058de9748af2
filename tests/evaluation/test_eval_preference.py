"""The free arms of `council eval`, and blind preference."""

import json
import re
import shlex
from pathlib import Path

import pytest
from debating import write
from endpoint import Reply, completion
from scripted import fill
from test_eval import counts
from test_eval_cases import DECISION, FLAWED, SOUND, write_cases

from council_graph.prompting import templates

ARMS = "plain,second-pass,council"
OPEN = {"id": "secret-open", "question": "Should we hire?"}
TEXTS = {"plain": "Lease it, {at once}.", "second-pass": "Buy it, on reflection.", "council": "Our memo."}


def shown(prompt):
    """Each answer's letter, by its arm."""
    answers = re.findall(r'letter="(\w)">\n(.*)', prompt)
    return {arm: letter for letter, text in answers for arm in TEXTS if text.startswith(TEXTS[arm])}


@pytest.fixture
def evaluate(council, endpoint):
    def answer_freely(received):
        if "response_format" in received.body:
            return None
        arm = "second-pass" if TEXTS["plain"] in received.prompt else "plain"
        return Reply(200, completion(TEXTS[arm], received.prompt))

    def run(cases, judge=lambda call: None, arms=ARMS):
        def script(call):
            return {"advice": TEXTS["council"]} | (judge(call) or {})

        endpoint.script, endpoint.intercept = script, endpoint.intercept or answer_freely
        return council("eval", write_cases(*cases), *endpoint.flags, "--arms", arms, "--json").json

    return run


def preferring(*arms):
    return lambda call: {"better": next(filter(None, map(shown(call.prompt).get, arms)), None)}


def test_free_arms_get_no_schema_and_the_second_pass_reads_the_first(evaluate, endpoint):
    scores = evaluate([OPEN])["cases"][0]["arms"]
    free = [request.prompt for request in endpoint.requests if "response_format" not in request.body]
    assert [TEXTS["plain"] in prompt for prompt in free] == [False, True]
    assert not any("JSON" in prompt for prompt in free)
    assert [score["calls"] for score in scores.values()] == [1, 2, 17]
    assert Path(scores["plain"]["report_file"]).read_text().strip() == TEXTS["plain"]


def test_a_case_with_no_key_is_ranked_and_is_neither_right_nor_wrong(evaluate):
    report = evaluate(
        [OPEN, OPEN | {"id": "b", "mode": "duel"}], preferring("second-pass", "council", "plain")
    )
    assert counts(report, "preference") == {"plain": (0, 4), "second-pass": (4, 4), "council": (4, 8)}
    assert counts(report, "preferred_to_plain")["council"] == (4, 4)
    assert counts(report, "preferred_to_second_pass")["council"] == (0, 4)
    assert (report["metrics"]["accuracy"]["cases"], report["changes"]) == (0, [])


def test_a_judge_who_always_takes_the_first_answer_favours_nobody(evaluate, endpoint):
    report = evaluate([DECISION])
    assert counts(report, "preferred_to_plain")["council"] == (1, 2)
    assert counts(report, "preferred_to_second_pass")["council"] == (1, 2)
    for prompt in (request.prompt for request in endpoint.requests if shown(request.prompt)):
        assert DECISION["sources"][0]["text"] in prompt
        assert not re.search("plain(?! paragraphs)|second.pass|council|secret", prompt)


def test_free_answers_are_read_for_their_choice_and_every_arm_for_its_flaws(evaluate):
    def judge(call):
        if "choice" not in call.schema["properties"]:
            return None
        first = TEXTS["plain"] in call.prompt
        if option := re.search(rf"^- (\w): {'Lease' if first else 'Buy'}$", call.prompt, re.M):
            return {"choice": option[1]}
        return {"choice": "APPROVE" if first else "NOT_APPROVED", "named": ["P1"] if first else ["P1", "P2"]}

    report = evaluate([DECISION, SOUND, FLAWED], judge)
    right = {arm: [row["arms"][arm]["right"] for row in report["cases"]] for arm in ("plain", "second-pass")}
    assert right == {"plain": [True, True, False], "second-pass": [False, False, True]}
    assert counts(report, "flaws_in_answer") == {"plain": (1, 2), "second-pass": (2, 2), "council": (2, 2)}


def test_a_judge_who_names_neither_answer_takes_the_case_out_of_preference(evaluate):
    report = evaluate([OPEN], preferring("plain"))
    assert report["metrics"]["preference"]["cases"] == 0
    assert "Invalid reply" in report["cases"][0]["rankings"][-1]["error"]


def test_an_arm_that_gave_no_answer_loses(evaluate, endpoint):
    endpoint.intercept = lambda received: (
        None if "response_format" in received.body else Reply(200, completion(" "))
    )
    report = evaluate([OPEN])
    assert counts(report, "failed") == {"plain": (1, 1), "second-pass": (1, 1), "council": (0, 1)}
    assert counts(report, "preferred_to_plain")["council"] == (2, 2)


def test_an_edited_template_field_or_member_starts_afresh(evaluate, monkeypatch):
    def key():
        return evaluate([OPEN], arms="plain")["run_id"]

    keys = [key(), key()]
    monkeypatch.setitem(templates._templates(), "moderator.md", "Decide.")
    keys.append(key())
    monkeypatch.setitem(templates.wording()["fields"], "crux", "What would move you.")
    keys.append(key())
    write("council/members/skeptic.md", "---\nrole: Skeptic\n---\nDoubt.")
    assert keys[0] == keys[1] and len({*keys, key()}) == 4


def test_a_host_is_asked_once_for_the_answer_that_two_arms_share(council):
    step = council("eval", write_cases(OPEN), "--model", "host", "--arms", "plain,second-pass").json
    asked = []
    while step["status"] == "waiting":
        asked.append([request["step"] for request in step["requests"]])
        for request in step["requests"]:
            schema = json.loads(Path(request["schema_file"]).read_text())
            write(request["answer_file"], TEXTS.get(request["step"]) or json.dumps(fill(schema)))
        step = council(*shlex.split(step["next"])[1:], "--json").json
    assert asked == [["plain"], ["second-pass"], ["judge", "judge"]]
    assert counts(step, "preference") == {"plain": (1, 2), "second-pass": (1, 2)}
