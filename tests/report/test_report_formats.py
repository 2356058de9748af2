"""What each mode's report holds, in each format."""

import re
import sys
from pathlib import Path

import pytest
from report_debates import MODES, QUESTION, Script, debate
from report_hostile import ESCAPES, hostile, hostile_runs, hostile_script
from rich.cells import cell_len
from scripted import ScriptedModel

from council_graph import CouncilRunError, convene

FORMATS = ("markdown", "json", "html", "discord", "adr")
VERDICT = ["Recommendation", "Why", "Core insight", "Your concerns", "Next steps", "Dissent", "Not verified"]
NO_SIDE = ["takes no side", "Where they agree", "Key tension"]
SECTIONS = {
    "deliberate": [
        *VERDICT,
        "Steel Man",
        "[Confidence: 8/10]",
        "[Confidence dropped: 8 → 5]",
        "Minority report",
    ],
    "brainstorm": [*VERDICT, "Best threads", "Proposal"],
    "review": [*VERDICT, "Changes, in order", "Protect", "Still fails after the changes"],
    "vote": [
        *VERDICT,
        "Synthesized Recommendation",
        "Perspectives",
        "Vote: APPROVE",
        "advises MODIFY. Proceed?",
    ],
    "roundtable": NO_SIDE,
    "duel": NO_SIDE,
    "examine": [
        *VERDICT,
        *(
            "Shared risks",
            "Shared concerns",
            "Genuine disagreements",
            "Assumptions per position",
            "Principal's path",
        ),
        *("Dispersion", "position overlap", "Novelty"),
    ],
}
MARKDOWN_LINES = {
    "deliberate": [
        "### 🔴 Tom Adeyemi (The Skeptic) — Round 1",
        "Names and backgrounds are fictional",
        "→ Go deeper",
    ],
    "vote": [
        *(
            "# Council Advisory",
            "**Topic:**",
            "**Mode:** Full Spawn",
            "**Members Consulted:**",
            "## Vote Summary",
        ),
        *("- Approve: 2", "- Modify: 2", "- Reject: 0", "## User Decision Required"),
    ],
    "roundtable": [f"# Council Debate: {QUESTION}"],
    "examine": ["## Confidence dispersion", "| Ines Carvalho | A 8/10 | B 6/10 |"],
}


def in_words(result):
    return [result.to_markdown(), result.to_html(), "\n".join(result.to_discord())]


def verdict_of(markdown):
    return markdown.split("\n## ")[1]


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_has_its_sections_in_every_format(mode):
    result = debate(mode)
    markdown = result.to_markdown()

    for report in in_words(result):
        assert [words for words in SECTIONS[mode] if words not in report] == []
    assert [line for line in MARKDOWN_LINES.get(mode, []) if f"\n{line}" not in f"\n{markdown}"] == []
    assert result.verdict.summary in verdict_of(markdown)
    assert ("Recommendation:" in markdown) == (mode not in ("roundtable", "duel"))


def test_research_is_reported_with_its_source_and_date():
    result = debate(depth="deep")
    for report in in_words(result):
        for words in (
            "Key findings",
            "What's contested",
            "What's unknown",
            "https://docs.example/wal",
            "2026-03-02",
        ):
            assert words in report


def test_warnings_stand_above_the_verdict():
    result = debate(silent=(2, 2))
    for report in in_words(result):
        assert report.index("No response from realist") < report.index(result.verdict.summary)


def test_a_wordy_verdict_keeps_to_one_screen_and_loses_nothing():
    result = debate("review")
    verdict, padding = result.verdict, " and so on" * 25
    for reason in verdict.reasons:
        reason.text += padding
    verdict.next_steps = [step + padding for step in verdict.next_steps]
    verdict.insight += padding
    verdict.evidence[0].claim += padding

    assert len(verdict_of(result.to_markdown()).split()) <= 450
    assert all(label in verdict_of(result.to_markdown()) for label in ("Why", "Next steps", "Dissent"))
    for report in in_words(result):
        assert report.count(padding) >= 6
        assert "More from the moderator" in report
    assert "More from the moderator" not in debate("review").to_markdown()


def test_a_long_question_is_titled_by_its_topic_and_kept_whole():
    question = "Should we move? " + "There is much to say. " * 20 + "The end."
    result = convene(question, mode="duel", model=ScriptedModel())

    assert result.to_markdown().startswith(f"# Council Debate: {result.topic}\n")
    assert all(question in report for report in in_words(result))


def test_a_failed_run_is_never_dressed_as_a_verdict(council):
    with pytest.raises(CouncilRunError):
        debate("duel", silent=(1, 2), store=True)

    for name in ("markdown", "html", "discord"):
        report = council("show", "last", "--format", name).out
        assert "No verdict" in report
        assert "not the council's advice" in report
        assert not re.search("Recommendation|Next steps|Go deeper|trade-off|final", report)


def test_discord_has_bold_headers_emoji_and_five_paragraphs_at_most():
    script = Script()
    argument = "\n\n".join(f"Paragraph {n} has 😀 and @everyone. " + "More words. " * 30 for n in range(1, 9))
    model = ScriptedModel(lambda call: script(call) | ({"argument": argument} if call.step == "crux" else {}))
    pieces = convene(QUESTION, model=model, on_event=script.listen).to_discord()
    whole = "\n\n".join(pieces)

    assert max(len(piece.encode("utf-16-le")) // 2 for piece in pieces) <= 2000
    assert "**Verdict**" in pieces[0]
    assert "**🔵 Ines Carvalho (The Strategist) — Round 1" in whole
    assert not re.search(r"^[#|]|@everyone|&lt;", whole, re.M)
    assert set(re.findall(r"^Paragraph (\d)", whole, re.M)) == set("12345")
    assert whole.count("Paragraph 8") == 5
    assert not any(re.search(r"\*\*Round \d[^\n]*\*\*$", piece) for piece in pieces)


def test_the_command_prints_discord_pieces_between_rules(council):
    result = debate(store=True)
    assert (
        council("show", "last", "--format", "discord").out.rstrip().split("\n\n---\n\n")
        == result.to_discord()
    )


@pytest.mark.parametrize("name", FORMATS)
def test_stdout_holds_the_result_and_stderr_the_progress(name, council, endpoint, workspace):
    ran = council(QUESTION, "-m", "duel", "--format", name, *endpoint.flags)

    assert ran.status == 0
    assert "Council convened" in ran.err
    assert "devil: A, confidence 7/10" in ran.err
    assert ran.out == council("show", "last", "--format", name).out
    assert council("show", "last", "--format", name, "-o", "saved").out == ""
    assert (workspace / "saved").read_text() == ran.out


def test_quiet_prints_no_progress(council, endpoint):
    assert council(QUESTION, "-m", "duel", "-q", *endpoint.flags).err == ""


def test_no_escape_reaches_a_pipe_or_the_journal(council, endpoint, workspace):
    text = hostile(endpoint.url)
    endpoint.script = hostile_script(text)
    first, _ = hostile_runs("deliberate", text, urls=[endpoint.url])
    ran = [
        council(text, "-m", "vote", *endpoint.flags),
        council("followup", "last", text, "--member", text, *endpoint.flags),
        council("list"),
        council("list", "--json"),
        *(council("show", first.run_id, "--format", name) for name in FORMATS),
    ]
    outputs = [each.out + each.err for each in ran]
    outputs += [page.read_text() for page in (workspace / ".council/memory").iterdir()]

    assert len(outputs) == len(ran) + 1
    for output in outputs:
        assert "window.ran" in output
        assert not any(escape in output for escape in ESCAPES)


@pytest.mark.parametrize("mode", MODES)
def test_a_watched_debate_fits_80_columns_and_ends_on_its_verdict(mode, council, endpoint, monkeypatch):
    text = hostile(endpoint.url)
    endpoint.script = hostile_script(text)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    ran = council(text, "-m", mode, *endpoint.flags)
    # Colours, and the cursor moves that redraw the waiting line.
    out, err = (re.sub(r"\x1b\[(?:[\d;]*m|\?25[hl]|2K|1A)", "", shown) for shown in (ran.out, ran.err))

    assert ran.status == 0
    assert "The council is convened" in err
    assert "Still thinking" in err
    assert out.index("window.ran") < out.index("vote:") < out.index("→ Go deeper")
    assert "Round 1" not in out
    for screen in (out, err):
        assert "[bold red]x[/]" in " ".join(screen.replace("│", "").split())
        assert not any(escape in screen for escape in ESCAPES)
        assert [line for line in screen.splitlines() if cell_len(line) > 80] == []


def test_the_manual_names_every_command_and_flag(council):
    manual = (Path(__file__).parents[2] / "docs" / "use.md").read_text(encoding="utf-8")
    overview = council("--help").out
    commands = re.findall(r"^  (\w+) ", overview.partition("commands (")[2].partition("examples:")[0], re.M)
    helps = overview + "".join(council(command, "--help").out for command in commands)

    assert "followup" in commands
    assert [command for command in commands if f"`council {command}" not in manual] == []
    assert set(re.findall(r"--[a-z][a-z-]+", helps)) - set(re.findall(r"--[a-z][a-z-]+", manual)) == set()
