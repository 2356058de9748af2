"""`council eval` on a scripted endpoint. This shows that the sums are right, not that any arm is good."""

import json
import re
from pathlib import Path

import pytest
from endpoint import Reply, completion
from scripted import Call
from test_eval_cases import DECISION, FLAWED, SHIPPED, SOUND, write_cases


def role(call):
    fields = call.schema["properties"]
    if "# Known flaws" in call.prompt:
        return "judge"
    if "summary" in fields:
        return "single" if "findings" in fields else "moderator"
    return "member" if "stance" in fields else "other"


def letter(call, label):
    return re.search(rf"^- ([A-Z]): {label}$", call.prompt, re.M)[1]


def found(*texts, severity="major"):
    return [{"text": text, "severity": severity, "quote": None} for text in texts]


def counts(report, metric):
    arms = report["metrics"][metric]["arms"]
    return {arm: estimate and (estimate["count"], estimate["out_of"]) for arm, estimate in arms.items()}


@pytest.fixture
def evaluate(council, endpoint):
    def run(cases, script=None, *flags):
        endpoint.script = script
        return council("eval", write_cases(*cases), *endpoint.flags, *flags)

    return run


def test_decisions_are_scored_by_the_option_chosen_and_changes_are_named(evaluate):
    def script(call):
        if role(call) == "other":
            return None
        choice = letter(call, "Lease" if role(call) == "moderator" else "Buy")
        quote = "The van is needed for two months" if role(call) == "moderator" else "Words in no source"
        evidence = [{"claim": "Short need.", "source": "S1", "quote": quote}]
        return {"stance": choice, "recommendation": choice, "evidence": evidence}

    report = evaluate([DECISION], script, "--json").json

    assert counts(report, "accuracy") == {"single": (0, 1), "council": (1, 1)}
    assert counts(report, "blind_accuracy") == {"single": None, "council": (0, 1)}
    assert counts(report, "checked_quote") == {"single": (0, 1), "council": (1, 1)}
    assert report["metrics"]["accuracy"]["differences"]["council - single"]["value"] == 1
    assert [(c["before"], c["right_to_wrong"], c["wrong_to_right"]) for c in report["changes"]] == [
        ("single", [], [DECISION["id"]]),
        ("blind majority", [], [DECISION["id"]]),
    ]
    for score in report["cases"][0]["arms"].values():
        assert score["choice"] in Path(score["report_file"]).read_text()
        assert score["tokens"] > 0


@pytest.mark.parametrize(
    ("outcome", "recommendation", "right"),
    [
        ("decided", "APPROVE", [True, False]),
        ("decided", "MODIFY", [False, True]),
        ("decided", "REJECT", [False, True]),
        ("need_fact", "APPROVE", [False, True]),
    ],
)
def test_a_review_is_right_when_it_approves_sound_work_only(evaluate, outcome, recommendation, right):
    said = {"outcome": outcome, "recommendation": recommendation}
    report = evaluate([SOUND, FLAWED], lambda call: said, "--arms", "single", "--json").json
    assert [row["arms"]["single"]["right"] for row in report["cases"]] == right
    assert counts(report, "false_alarms") == {"single": (int(not right[0]), 1)}


def test_asking_for_a_fact_is_no_decision_even_when_it_leans_the_right_way(evaluate):
    def script(call):
        return {"outcome": "need_fact", "recommendation": letter(call, "Lease")}

    report = evaluate([DECISION], script, "--arms", "single", "--json").json
    assert counts(report, "accuracy") == {"single": (0, 1)}
    assert counts(report, "need_fact") == {"single": (1, 1)}


def test_the_judge_sees_standing_findings_in_one_form_for_every_arm(evaluate):
    judged = []

    def script(call):
        if role(call) == "judge":
            judged.append(call.prompt)
            listed = re.findall(r'^\[(F\d+)\] "(.*)"$', call.prompt, re.M)
            return {"rulings": {key: ["P1"] if "restore" in text else [] for key, text in listed}}
        if role(call) == "moderator":
            rulings = [
                {"finding": "F1", "status": "refuted", "reason": "It is tested.", "merged_into": None},
                {"finding": "F3", "status": "merged", "reason": None, "merged_into": "F2"},
            ]
            return {"rulings": rulings}
        if role(call) == "single":
            return {"findings": found("No restore is tried.", "A restore might fail.")}
        return {"findings": found("No restore is tried.", "It is slow.", "It takes long.")}

    report = evaluate([FLAWED], script, "--json").json

    assert counts(report, "flaw_recall") == {"single": (1, 2), "council": (0, 2)}
    assert [f["text"] for f in report["cases"][0]["arms"]["council"]["findings"]] == ["It is slow."]
    frames = {
        re.sub(r"<findings-.*</findings-\w+>", "", p, flags=re.S).split("# Your reply")[0] for p in judged
    }
    assert (len(judged), len(frames)) == (2, 1)


def test_the_pooled_arm_takes_one_sample_a_seat_and_joins_their_findings(evaluate):
    stances = ["APPROVE", "MODIFY", "APPROVE", "REJECT", "MODIFY"]

    def script(call):
        stance = stances.pop()
        return {"recommendation": stance, "findings": found("Shared.", f"Seen by {stance}.")}

    score = evaluate([SOUND], script, "--arms", "pooled", "--json").json["cases"][0]["arms"]["pooled"]
    assert (score["calls"], score["choice"], len(score["findings"])) == (5, "NOT_APPROVED", 4)


@pytest.mark.parametrize(("failing", "arm"), [("single", "single"), ("moderator", "council")])
def test_a_failed_run_counts_against_its_arm_and_is_not_tried_again(evaluate, endpoint, failing, arm):
    ran = evaluate([FLAWED], lambda call: "no" if role(call) == failing else {"recommendation": "REJECT"})
    assert ran.status == 0
    assert f"{FLAWED['id']}, {arm}: failed" in ran.out
    calls = len(endpoint.requests)

    report = evaluate([FLAWED], None, "--json").json
    assert counts(report, "accuracy") == {"single": (1, 1), "council": (1, 1), arm: (0, 1)}
    assert counts(report, "failed")[arm] == (1, 1)
    assert len(endpoint.requests) == calls


def test_a_failed_judge_takes_the_case_out_of_recall(evaluate):
    def script(call):
        return "no" if role(call) == "judge" else {"findings": found("It is slow.")}

    ran = evaluate([FLAWED], script, "--arms", "single")
    assert "the judge failed" in ran.out
    assert "Planted flaws named" not in ran.out


@pytest.mark.parametrize("arm", ["single", "council"])
def test_a_refused_key_stops_the_evaluation_and_costs_no_arm_a_case(evaluate, endpoint, arm):
    endpoint.intercept = lambda received: Reply(401, {"error": {"message": "bad key"}})
    stopped = evaluate([SOUND], None, "--arms", arm, "--json")
    assert (stopped.status, stopped.out) == (1, "")
    assert "council eval" in stopped.err

    endpoint.intercept = None
    assert counts(evaluate([SOUND], None, "--arms", arm, "--json").json, "accuracy") == {arm: (1, 1)}


def test_other_cases_or_another_seed_start_afresh(evaluate, endpoint):
    for cases, seed in [([SOUND], 0), ([SOUND], 0), ([SOUND], 1), ([SOUND | {"question": "Ready?"}], 0)]:
        evaluate(cases, None, "--arms", "single", "--seed", seed)
    assert len(endpoint.requests) == 3


def test_its_runs_stay_out_of_the_list_and_the_journal(evaluate, council, workspace):
    ran = evaluate([DECISION])
    assert "| Right, all cases |" in ran.out
    assert "is done (1 of 1)" in ran.err
    assert DECISION["question"] not in council("list").out
    assert not list(workspace.rglob("memory"))


def test_options_are_shuffled(evaluate):
    cases = [DECISION | {"id": f"case-{n}", "question": f"Van {n}?"} for n in range(12)]
    report = evaluate(cases, None, "--arms", "single", "--json").json  # the script always takes the first
    assert {row["arms"]["single"]["choice"] for row in report["cases"]} == {"Lease", "Buy"}


def test_the_shipped_cases_run(evaluate):
    cases = [json.loads(line) for line in SHIPPED.read_text().splitlines()]
    ran = evaluate(cases, None, "--arms", "single")
    assert "Cases: 12 (12 model-labelled)" in ran.out
    assert "| Failed runs | 0/12" in ran.out


@pytest.mark.parametrize(("mode", "seats"), [("vote", 3), ("examine", 5)])
def test_a_decision_runs_in_other_modes(evaluate, mode, seats):
    def script(call):
        return {"recommendation": letter(call, "Lease")} if "summary" in call.schema["properties"] else None

    report = evaluate([DECISION | {"mode": mode}], script, "--arms", "pooled,council", "--json").json
    assert counts(report, "accuracy") == {"pooled": (1, 1), "council": (1, 1)}
    assert report["cases"][0]["arms"]["pooled"]["calls"] == seats


@pytest.mark.parametrize("first_lost", ["single", "member", "moderator", "judge"])
def test_an_outage_stops_the_evaluation_and_costs_no_arm_a_case(evaluate, endpoint, first_lost):
    lost = []

    def outage(received):
        if lost or role(Call(received.prompt, received.schema)) == first_lost:
            lost.append(received)
            return Reply(503, {"error": {"message": "down for an hour"}}, {"Retry-After": 3600})
        return None

    def script(call):
        return {"recommendation": "REJECT", "findings": found("It is slow.")}

    endpoint.intercept = outage
    stopped = evaluate([FLAWED], script, "--json")
    assert (stopped.status, stopped.out) == (1, "")
    assert "down for an hour" in stopped.err

    endpoint.intercept = None
    report = evaluate([FLAWED], script, "--json").json
    assert counts(report, "accuracy") == {"single": (1, 1), "council": (1, 1)}
    assert report["metrics"]["flaw_recall"]["cases"] == 1


@pytest.mark.parametrize("refusal", ["maximum context length exceeded", "content_filter", "bad request"])
def test_a_case_that_the_model_will_not_take_fails_alone(evaluate, endpoint, refusal):
    def refuse(received):
        return (
            Reply(400, {"error": {"message": refusal}}) if DECISION["question"] in received.prompt else None
        )

    endpoint.intercept = refuse
    report = evaluate([DECISION, SOUND], None, "--arms", "single,pooled,council", "--json").json
    refused, taken = report["cases"]
    assert all(refusal in score["error"] for score in refused["arms"].values())
    assert all(score["right"] for score in taken["arms"].values())


def test_a_truncated_prompt_is_reported_for_every_arm(evaluate, endpoint):
    def truncate(received):
        text = Call(received.prompt, received.schema).answer(None)
        return Reply(200, completion(text, received.prompt[:4000]))

    endpoint.intercept = truncate
    case = SOUND | {"sources": [{"name": "plan.md", "text": "Copy nightly to two sites. " * 2000}]}
    ran = evaluate([case], None, "--arms", "single,pooled,council")
    warned = re.findall(r"^- secret-good, (\w+): .*truncated the prompt", ran.out, re.M)
    assert warned == ["single", "pooled", "council"]
