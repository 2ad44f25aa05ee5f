"""Makes docs/ocr.png: a rendered page, as the ocr example annotates it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
import harness
import pages

page = pages.blank(720, 270)
page.write("Invoice 2048, due on Friday", 30, 42, 30, weight=700)
page.write("请在星期五之前付款", 30, 104, 26)
page.write("This line is upside down", 30, 166, 24, 180)
page.write("Total: $317.50", 30, 226, 24)
page.write("欢迎再次光临我们书店", 380, 170, 26, 28)
page.write("Keep this receipt", 575, 135, 24, 90)

with tempfile.TemporaryDirectory() as scratch:
    file = Path(scratch) / "page.png"
    page.image.save(file)
    subprocess.run(
        [harness.BUILD / "bin/ortkit-ocr", harness.DET.parent, file, "--draw", scratch], check=True
    )
    Image.open(f"{file}.png").quantize(128).save(harness.ROOT / "docs/ocr.png", optimize=True)
