"""Writes the manual's pictures from a run.

    python docs/scripts/screenshots.py RUN

Those in the manual are of BANKING77 (Casanueva et al. 2020, CC BY 4.0), under the default model.
"""

import asyncio
import re
import sys
from pathlib import Path

from xnlp_tui.tui.app import XnlpApp

KEYS = {"overview": "", "predictions": "2wjj", "review": "4"}


async def main(run: Path) -> None:
    app = XnlpApp(run)
    async with app.run_test(size=(124, 36)) as pilot:
        for name, keys in KEYS.items():
            for key in keys:
                await pilot.pause(0.5)
                await pilot.press(key)
                await pilot.pause(0.5)
                await app.workers.wait_for_complete()
            await pilot.pause(0.5)
            # The picture must not fetch a font from anyone.
            picture = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(simplify=True), flags=re.DOTALL)
            picture = picture.replace("Fira Code,", "Menlo, DejaVu Sans Mono,").replace(
                "<svg ", '<svg xml:space="preserve" '
            )
            (Path(__file__).parents[1] / "images" / f"{name}.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
