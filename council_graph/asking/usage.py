"""What a call used, and whether the server read all that it was sent."""

from council_graph.debate.budget import estimate_tokens
from council_graph.debate.record import Call, Notice
from council_graph.speakers.base import Response

# A count below any model's context is a server that does not really count.
_SMALLEST_CONTEXT = 500


def usage_of(model: str, sent: str, response: Response, picture_tokens: int) -> Call:
    return Call(
        model=model,
        input_tokens=response.input_tokens,
        output_tokens=response.output_tokens,
        cached_tokens=response.cached_tokens,
        cache_write_tokens=response.cache_write_tokens,
        estimated_input=estimate_tokens(sent) + picture_tokens,
        estimated_output=estimate_tokens(response.text),
    )


def truncation(model: str, sent: str, counted: int | None) -> Notice | None:
    """Our count is rough, so it takes a wide gap, or a smaller one that ends at a usual context size."""
    if not counted or counted < _SMALLEST_CONTEXT:
        return None
    # By characters: a count of bytes would overstate Chinese, which takes three for each.
    least = len(" ".join(sent.split())) // 4
    at_a_limit = any(abs(counted - 2**power) <= 4 for power in range(10, 18))
    # Ollama is known to cut there, so with it a count that ends there is unlikely to be chance.
    margin = 1 if model.startswith("ollama:") else 1.2
    if least <= (margin * counted if at_a_limit else max(2 * counted, counted + 4000)):
        return None
    text = (
        f"The server for {model} counted far fewer prompt tokens than were sent, so it probably "
        "truncated the prompt, and members did not read everything. Raise its context size "
        "(OLLAMA_CONTEXT_LENGTH, for Ollama)."
    )
    return Notice(text=text, gap=True)
