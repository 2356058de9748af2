"""Read a PNG, JPEG or WebP file. Pillow is imported on first use."""

import io
import re
import warnings
from base64 import b64encode
from typing import TYPE_CHECKING

from council_graph.debate.pictures import MOST_BYTES, MOST_PIXELS_A_SIDE, Picture
from council_graph.sources.unusable import Unusable, damaged

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

MAX_PICTURE_BYTES = 20_000_000
_MAX_PIXELS = 50_000_000
_SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|RIFF....WEBP", re.S)
_FORMATS = ("PNG", "JPEG", "WEBP")
# Providers shrink a picture to about this area themselves.
_SHRUNK_PIXELS = 4_000_000
_ORIENTATION, _GPS = 0x0112, 0x8825


def is_picture(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head))


def read_picture(data: bytes, name: str) -> tuple[Picture, list[str]]:
    from PIL import Image

    too_large = Unusable(
        f"{name} is over the limit for a picture, {MAX_PICTURE_BYTES // 10**6} MB and "
        f"{_MAX_PIXELS // 10**6} megapixels. Crop it, or save it smaller."
    )
    if len(data) > MAX_PICTURE_BYTES:
        raise too_large
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            if image.width * image.height > _MAX_PIXELS:
                raise Image.DecompressionBombError
            return _as_sent(image, data, name)
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception as error:  # Each decoder has its own ways to fail on a damaged file.
        raise damaged(name) from error


def _as_sent(image: "ImageFile", data: bytes, name: str) -> tuple[Picture, list[str]]:
    """The file itself, unless a provider would refuse it, see it sideways, or learn where it was taken."""
    from PIL import Image, ImageOps

    image.load()
    # A phone's JPEG with a depth map opens as "MPO".
    kind = "jpeg" if image.format == "MPO" else str(image.format).lower()
    size, tags, notes = image.size, image.getexif(), []
    moves = kind != "jpeg" and getattr(image, "is_animated", False)
    too_big = len(data) > MOST_BYTES or max(size) > MOST_PIXELS_A_SIDE
    if too_big or moves or tags.get(_ORIENTATION, 1) != 1 or _GPS in tags:
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
        scale = min((_SHRUNK_PIXELS / (size[0] * size[1])) ** 0.5, MOST_PIXELS_A_SIDE / max(size), 1)
        flat = flat.resize((max(int(flat.width * scale), 1), max(int(flat.height * scale), 1)))
        flat.save(saved := io.BytesIO(), "JPEG", quality=85)
        kind, data, size = "jpeg", saved.getvalue(), flat.size
        if too_big:
            notes.append(
                f"{name} is too large for some models, and is sent as a JPEG of {size[0]} × {size[1]} pixels."
            )
        if moves:
            notes.append(f"{name} is animated, and the council sees only its first frame.")
    sent = {"format": kind, "width": size[0], "height": size[1], "base64": b64encode(data).decode()}
    return Picture.model_validate(sent), notes
