import json

import pytest
from debating import debate, for_each_member, saying
from hypothesis import given
from hypothesis import strategies as st

from council_graph.debate.evidence import check_evidence
from council_graph.debate.replies import Cited
from council_graph.report.memo import memo_of


def summing(value, expression="260,000 / 21,078", claim="Months of cash.", **more):
    return {
        "evidence": [
            {"claim": claim, "source": "calculation", "expression": expression, "value": value} | more
        ]
    }


def check(expression, value, claim="So."):
    (item,) = check_evidence([Cited(claim=claim, expression=expression, value=value)], [])
    return item.check


@pytest.mark.parametrize(
    ("expression", "value", "claim"),
    [
        *(("260000 / 21078", value, "So.") for value in (12.3, 12.34, 12.33, 12, 13, "about 12.3 months")),
        ("$21,950 × 12", 260_000, "Roughly."),
        ("$21,950 × 12", "$263,400", "So."),
        ("100 / 800", 12.5, "One in eight."),
        ("1.05^2 - 1", 10.25, "It grows by 10.25%."),
        ("100 / 800", "12.5%", "So."),
        ("40,000 * 30", 1.2, "It costs $1.2 million."),
        ("12 months * $400/month", 4800, "So."),
        ("1.200,50 € × 12", 14_406, "So."),
        ("3m x 4m", 12, "So."),
        ("200 + 15%", 230, "So."),
        ("260000 / 21078 ≈ 12.3", 12.3, "So."),
        ("1000 - 1500", -500, "So."),
        ("0.1 + 0.2 - 0.3", 0, "So."),
        ("2.5 * 0.5", 1.3, "So."),
    ],
)
def test_a_right_sum_is_computed_however_it_is_rounded_or_written(expression, value, claim):
    assert check(expression, value, claim) == "computed"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        *(("260000 / 21078", value) for value in (18.3, 12.5, 10, 14, 123, 1233.5, -12.3, 0)),
        ("20,105 + 28,105", 48_120),
        ("70 * 2", 100),
        ("6 * 2", 13),
        ("5,000 * 12", 60),
        ("0.1 * 0.1", 0.1),
        ("15% of 200", 45),
    ],
)
def test_a_wrong_sum_is_miscalculated(expression, value):
    assert check(expression, value) == "miscalculated"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        *((text, 5) for text in ("", None, "5", "cash / burn", "1 / 0", "9^9^9^9", "1,5 * 2", "1+" * 9_999)),
        *(("2 * 3", value) for value in (None, "", "many", float("nan"), float("inf"), {}, True)),
        ("2 hours + 30 minutes", 2.5),
        ("200 + 15%", 250),
    ],
)
def test_what_cannot_be_worked_out_for_certain_is_only_unverified(expression, value):
    assert check(expression, value) == "unverified"


@given(st.integers(1, 10**9), st.integers(1, 10**4), st.integers(1, 6))
def test_rounding_is_never_wrong_and_doubling_never_right(above, below, places):
    above += 3 * below
    assert check(f"{above:,} ÷ {below:,}", round(above / below, places)) == "computed"
    assert check(f"{above:,} ÷ {below:,}", round(2 * above / below, places)) == "miscalculated"


@pytest.mark.parametrize("lightweight", [False, True])
def test_a_wrong_sum_is_sent_back_with_the_right_figure(lightweight):
    def script(call):
        return summing(12.3 if call.is_repair else 18.3) if call.member == "skeptic" else None

    result, model = debate(for_each_member(script) if lightweight else script, lightweight=lightweight)
    repairs = [call.prompt for call in model.calls if call.is_repair]
    assert repairs and all("260,000 / 21,078 = 12.3351, not 18.3" in prompt for prompt in repairs)
    item = next(turn for turn in result.turns if turn.member == "skeptic").evidence[0]
    assert (item.check, item.value, item.result) == ("computed", 12.3, pytest.approx(260000 / 21078))


@pytest.mark.parametrize("short", [False, True])
def test_a_sum_that_stays_wrong_is_shown_as_wrong_to_everyone(short):
    result, model = debate(lambda call: summing(18.3) if call.member == "skeptic" else None, short=short)
    own = [turn for turn in result.turns if turn.member == "skeptic"]
    assert len(model.asked(member="skeptic")) == 2 * len(own)
    assert {turn.evidence[0].check for turn in own} == {"miscalculated"}
    for reader in (model.asked(member="realist")[-1], model.asked("moderate")[0]):
        assert "WRONG SUM" in reader.prompt and "= 12.3351, not 18.3" in reader.prompt
    for report in (result.to_markdown(), result.to_html(), "".join(result.to_discord())):
        assert "Wrong sum: 260,000 / 21,078 = 12.3351, not 18.3." in report


@pytest.mark.parametrize("advice", ["You have 18.3 months.", ""])
def test_the_verdicts_wrong_sum_is_sent_back_once_and_corrected_beneath_it(council, endpoint, advice):
    endpoint.script = lambda call: (
        summing(18.3) | {"advice": advice} if "summary" in call.schema["properties"] else None
    )
    verdict = council("Hire?", "-m", "vote", *endpoint.flags).out.partition("## Round")[0]
    assert verdict.count("= 12.3351, not 18.3") == 1
    assert sum("# Correction needed" in request.prompt for request in endpoint.requests) == 1


def test_a_right_sum_adds_nothing_beneath_the_memo():
    memo = {"advice": "You have 12.3 months."}
    result, model = debate(saying({"moderate": summing(12.3) | memo}))
    assert [item.check for item in result.verdict.evidence] == ["computed"]
    assert result.verdict.unverified == [] and len(model.asked("moderate")) == 1
    assert memo_of(result).text == memo_of(debate(saying({"moderate": memo}))[0]).text


@pytest.mark.parametrize(
    ("advice", "corrected"), [("You have 18.3 months.", True), ("You have a year.", False)]
)
def test_a_members_wrong_sum_is_beneath_the_memo_only_if_the_memo_repeats_it(advice, corrected):
    result, _ = debate(lambda call: {"advice": advice} if call.step == "moderate" else summing(18.3))
    assert memo_of(result).text.count("not 18.3") == corrected


@pytest.mark.parametrize(
    ("quote", "value", "checks"),
    [
        ("Writes grew by 15%", 12.3, ["quoted"]),
        ("Writes grew by 15%", 18.3, ["miscalculated", "quoted"]),
        ("Writes fell by 15%", 12.3, ["not_found"]),
        ("Writes fell by 15%", 18.3, ["miscalculated", "not_found"]),
    ],
)
def test_a_quote_and_a_sum_in_one_item_hide_no_fault_of_the_other(quote, value, checks):
    result, _ = debate(lambda call: summing(value, source="question", quote=quote), mode="vote")
    assert [item.check for item in result.turns[0].evidence] == checks


def test_sums_add_no_union_to_a_schema_and_nothing_to_a_short_one():
    fields = debate()[1].asked("moderate")[0].schema["properties"]["evidence"]["items"]["properties"]
    assert (fields["expression"]["type"], fields["value"]["type"]) == ("string", "number")
    assert not any("expression" in json.dumps(call.schema) for call in debate(short=True)[1].calls)
