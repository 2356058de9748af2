import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_graph.debate.arithmetic import Unworkable, work_out


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("260000 / 20000", 13),
        ("$260,000 ÷ $20,000", 13),
        ("₹2,60,000 − 60\u202f000 - 100'000", 100_000),
        ("12 × €1,250.50", 15_006),
        ("3 x 4x5", 60),
        ("15% of 2,000", 300),
        ("200 * (1 + 5%)^2", 220.5),
        ("100 / 50%", 200),
        ("10 % 3", 1),
        ("£1.2M / 40k + 2 million / 1e6", 32),
        ("3² + [2 * 3]", 15),
        ("0.1 + 0.2", 0.3),
        ("max(1,200, 900) + ceil(2.1) + round(1234.567,2)", 2437.57),
        ("1 +\n 2", 3),
    ],
)
def test_a_sum_is_read_as_people_write_it(expression, result):
    assert work_out(expression) == result


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("9**9**9**9", "too large"),
        ("ceil(9)**ceil(1e300)", "too large"),
        ("1e308 * 10", "too large"),
        ("1+" * 1_000 + "1", "over 2,000 characters"),
        ("1 / (2 - 2)", "divides by zero"),
        *(
            (expression, "cannot be worked out")
            for expression in (
                *("", "cash / burn", "1,5 * 2", "0,125 * 8", "max(100,200)", "(-8) ** 0.5", "2 # 3", "1 < 2"),
                *("'a' * 9", "(1).real", "open(1)", "True + 1", "1 << 99", "-" * 1_990 + "1", "(" * 900),
            )
        ),
    ],
)
def test_what_is_not_arithmetic_or_would_run_away_is_refused_with_the_reason(expression, reason):
    with pytest.raises(Unworkable, match=reason):
        work_out(expression)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.sampled_from([*"0123456789+-*/^%(),. $kxej\0", "max(", "round(", "if"])).map("".join))
def test_any_text_gives_a_number_or_a_reason(expression):
    try:
        assert isinstance(work_out(expression), float)
    except Unworkable as error:
        assert str(error)
