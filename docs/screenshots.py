"""Takes the manual's pictures from the demo. In the checkout: python -m docs.screenshots [NAME…]"""

import io
import os
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from PIL import Image

from tests.support import apps
from ttviz_core import cli

IMAGES = Path(__file__).parent / "images"
DECODER, FAILED = "decoder_b2+trace", "decoder_b8_oom"
TIDY, UNTIDY = "wh_encoder_tidy+trace", "wh_encoder+trace"
# Each picture's page, its parameters, and the heading to scroll to.
PICTURES = {
    "overview": ("", {"run": DECODER}, None),
    "model": ("model", {"run": DECODER}, None),
    "op": ("performance", {"run": DECODER, "row": 20}, None),
    "failure": ("buffers", {"run": FAILED}, None),
    "fix": ("buffers", {"run": FAILED}, "What if"),
    "compare": ("compare", {"run": UNTIDY, "earlier": TIDY}, None),
}


def save(png: bytes, name: str) -> None:
    """A palette of 256 colours keeps the file small."""
    image = Image.open(io.BytesIO(png)).convert("RGB").quantize(dither=Image.Dither.NONE)
    image.save(IMAGES / f"{name}.png", optimize=True)


def take(names: list[str]) -> None:
    cli.main(["demo"])
    with apps.chromium() as browser, apps.server() as url:
        tab = apps.tab(browser, "about:blank")
        tab.set_default_timeout(120_000)
        for name in names:
            page, parameters, heading = PICTURES[name]
            tab.goto(f"{url}/{page}?{urlencode(parameters)}")
            apps.settle(tab)
            if heading:
                tab.get_by_role("heading", name=heading).evaluate(
                    "heading => { heading.style.scrollMarginTop = '72px'; heading.scrollIntoView() }"
                )
            # Charts are drawn after the script has finished.
            tab.wait_for_timeout(3000)
            save(tab.screenshot(), name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["TTVIZ_HOME"] = home
        take(sys.argv[1:] or list(PICTURES))
