"""The file of cases: what is refused, and how."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "evaluation" / "cases.jsonl"

DECISION = {
    "id": "secret-van",
    "kind": "secret-kind",
    "note": "secret reasoning",
    "question": "How should we get a van?",
    "sources": [{"name": "notes.md", "text": "The van is needed for two months."}],
    "options": ["Lease", "Buy"],
    "answer": "Lease",
}
SOUND = {
    "id": "secret-good",
    "question": "Can this backup plan go ahead?",
    "sources": [{"name": "plan.md", "text": "Copy nightly to two sites, and restore weekly."}],
    "sound": True,
    "flaws": [],
}
FLAWED = SOUND | {
    "id": "secret-bad",
    "sources": [{"name": "plan.md", "text": "Copy nightly to the same disk."}],
    "sound": False,
    "flaws": ["secret: restores are never tested", "secret: there is one disk"],
}


def write_cases(*cases):
    path = Path("secret-cases.jsonl")
    path.write_text("".join((case if isinstance(case, str) else json.dumps(case)) + "\n" for case in cases))
    return path


@pytest.mark.parametrize(
    ("case", "complaint"),
    [
        ('{"question": ', "not JSON"),
        ("[1]", "dictionary"),
        ({"question": "Why?", "flaws": ["It is slow."]}, "either options and an answer, or sound and flaws"),
        (DECISION | {"sound": True}, "either options"),
        (DECISION | {"answer": "Steal"}, "one of the options"),
        (DECISION | {"options": ["Lease"]}, "One option"),
        (DECISION | {"question": " "}, "question"),
        (DECISION | {"anwser": "Buy"}, "anwser"),
        (DECISION | {"mode": "duel"}, "deliberate"),
        (DECISION | {"sources": [{"name": "a.md", "text": ""}]}, "empty"),
        (FLAWED | {"flaws": []}, "at least one"),
        (FLAWED | {"sound": True}, "sound work has no flaws"),
        (SOUND, "line 1 has the same id"),
    ],
)
def test_a_malformed_case_is_named_by_its_line_before_any_call(council, endpoint, case, complaint):
    ran = council("eval", write_cases(SOUND, "", case), *endpoint.flags)
    assert (ran.status, endpoint.requests) == (2, [])
    assert "line 3" in ran.err
    assert complaint in ran.err


def test_a_missing_file_an_empty_one_and_bad_flags_are_refused(council):
    for words, complaint in [
        (["nowhere.jsonl"], "Cannot read"),
        ([write_cases("")], "holds no case"),
        ([SHIPPED, "--arms", "singel"], "Did you mean 'single'"),
        ([SHIPPED, "--seed", 2**63], "seed: Input should be less than"),
    ]:
        ran = council("eval", *words, "--model", "host")
        assert (ran.status, complaint in ran.err) == (2, True)


def test_the_output_never_replaces_the_cases(council):
    path = write_cases(SOUND)
    before = path.read_bytes()
    ran = council("eval", path, "--model", "host", "-o", path.resolve())
    assert (ran.status, path.read_bytes()) == (2, before)
    assert "would replace a file that is read" in ran.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_evaluation(council, encoding):
    path = write_cases(SOUND, DECISION)
    command = ("eval", path, "--model", "host", "--arms", "single")
    clean = council(*command).json
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert council(*command).json == clean


def test_the_manuals_cases_are_valid(council):
    manual = (ROOT / "docs" / "evaluation.md").read_text()
    examples = manual.partition("```jsonl\n")[2].partition("```")[0].splitlines()
    ran = council("eval", write_cases(*examples), "--model", "host", "--arms", "single")
    assert len(ran.json["requests"]) == len(examples) > 0
