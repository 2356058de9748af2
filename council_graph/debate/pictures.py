"""A picture as models are sent it, and how many of them one debate can hold."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from council_graph.errors import CouncilInputError

# The strictest provider's limits on one picture and on one request, once base64 has added a third.
MOST_BYTES = 3_700_000
MOST_BYTES_IN_ALL = 14_000_000
MOST_PIXELS_A_SIDE = 8_000
MOST_PICTURES = 20
_BASE64 = r"^(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
# Providers charge by area, between a least size and the size to which they shrink a picture.
_PIXELS_A_TOKEN = 750
_FEWEST_TOKENS, _MOST_TOKENS = 250, 2_500


class Picture(BaseModel):
    format: Literal["png", "jpeg", "webp"]
    width: int
    height: int
    base64: Annotated[str, Field(max_length=MOST_BYTES * 4 // 3 + 4, pattern=_BASE64, repr=False)]

    @property
    def tokens(self) -> int:
        return min(max(self.width * self.height // _PIXELS_A_TOKEN, _FEWEST_TOKENS), _MOST_TOKENS)


def check_pictures(pictures: Sequence[Picture]) -> None:
    if len(pictures) > MOST_PICTURES:
        raise CouncilInputError(f"A debate takes at most {MOST_PICTURES} pictures. Leave some out.")
    if sum(len(picture.base64) for picture in pictures) * 3 // 4 > MOST_BYTES_IN_ALL:
        raise CouncilInputError(
            f"The pictures are over {MOST_BYTES_IN_ALL // 10**6} MB in all, the most that every provider takes. "
            "Leave some out, or save them smaller."
        )
