"""`council eval` with this test as the host."""

import json
import shlex
from pathlib import Path

from scripted import fill
from test_eval_cases import DECISION, FLAWED, SHIPPED, SOUND, write_cases

from council_graph.debate import planning


def answer(request):
    reply = fill(json.loads(Path(request["schema_file"]).read_text()), request["id"])
    if "findings" in reply:
        reply["findings"] = [{"text": "It may lose data.", "severity": "major", "quote": None}]
    Path(request["answer_file"]).write_text(json.dumps(reply))


def go_on(council, step, *more):
    return council(*shlex.split(step["next"])[1:], *more)


def test_a_whole_evaluation_is_batched_and_no_label_reaches_an_arm(council):
    cases = write_cases(DECISION, SOUND, FLAWED)
    step = council(
        "eval", cases, "--model", "host", "--arms", "single,pooled,council", "--json", "-o", "step.json"
    )
    asked = []
    while (step := json.loads(Path("step.json").read_text()))["status"] == "waiting":
        if not asked:
            assert len(step["requests"]) == 3 * (1 + 5 + 1)
        for request in step["requests"]:
            asked.append(request)
            answer(request)
        assert go_on(council, step).status == 0

    assert len({request["id"] for request in asked}) == len(asked)
    judged = [request for request in asked if request["step"] == "judge"]
    assert judged == asked[-3:]
    for request in asked:
        seen = json.dumps(request) + Path(request["prompt_file"]).read_text()
        if request in judged:
            assert FLAWED["flaws"][0] in seen
            assert not any(
                word in json.dumps(request) for word in ("single", "pooled", "-council", "/cases/")
            )
        else:
            assert "secret" not in seen
    for path in Path(step["folder"], "cases").rglob("*"):
        assert path.is_dir() or b"secret" not in path.read_bytes()
    assert step["metrics"]["tokens"]["arms"] == {"single": None, "pooled": None, "council": None}
    scores = [score for row in step["cases"] for score in row["arms"].values()]
    assert sum(score["calls"] + score["judge_calls"] for score in scores) == len(asked)
    assert [score["flaws_named"] for score in step["cases"][2]["arms"].values()] == [1, 1, 1]


def test_prompts_keep_their_date_when_the_evaluation_goes_on_another_day(council, monkeypatch):
    step = council(
        "eval", write_cases(DECISION), "--model", "host", "--arms", "single,council", "--json"
    ).json
    prompts = [Path(request["prompt_file"]) for request in step["requests"]]
    before = [prompt.read_text() for prompt in prompts]
    monkeypatch.setattr(planning, "now", lambda: "2099-01-01T00:00:00+00:00")
    assert go_on(council, step).json == step
    assert [prompt.read_text() for prompt in prompts] == before and all("Today is" in text for text in before)


def test_a_case_moves_on_as_soon_as_its_own_answers_are_in(council):
    step = council("eval", write_cases(DECISION, SOUND), "--model", "host", "--arms", "council").json
    assert go_on(council, step).json == step
    first, second = step["requests"]
    answer(first)
    requests = go_on(council, step).json["requests"]
    assert [request for request in requests if request["case"] == second["case"]] == [second]
    assert len({request["member"] for request in requests if request["case"] == first["case"]}) == 5


def test_an_invalid_answer_is_asked_for_again(council):
    step = council("eval", write_cases(SOUND), "--model", "host", "--arms", "single", "--json").json
    Path(step["requests"][0]["answer_file"]).write_text("It looks fine.")
    (again,) = go_on(council, step).json["requests"]
    assert "no JSON" in again["error"]
    assert go_on(council, step).json["requests"] == [again]
    answer(again)
    score = go_on(council, step).json["cases"][0]["arms"]["single"]
    assert (score["right"], score["calls"]) == (True, 2)


def test_a_skip_is_final_and_a_stale_one_is_refused(council):
    step = council("eval", write_cases(SOUND), "--model", "host", "--json").json
    assert go_on(council, step, "--skip", "c9-single-1").status == 2
    skipped = go_on(council, step, *(f"--skip={request['id']}" for request in step["requests"]))
    assert skipped.status == 1
    assert all("skipped" in score["error"] for score in skipped.json["cases"][0]["arms"].values())
    assert go_on(council, step).json == skipped.json


def test_printed_requests_are_paged_and_written_ones_are_not(council):
    command = ("eval", SHIPPED, "--model", "host", "--arms", "pooled")
    printed = council(*command)
    council(*command, "-o", "step.json")
    written = json.loads(Path("step.json").read_text())
    assert len(printed.out) < 8000
    assert len(printed.json["requests"]) + printed.json["more"] == len(written["requests"]) == 60
