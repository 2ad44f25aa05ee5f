"""Write each model in this folder's *.onnxtxt files, in ONNX's text syntax, to OUT/NAME.onnx.

A file holds one model, or several that each start with a line "# model: NAME".
"""

import re
import sys
from pathlib import Path

import onnx
import onnx.parser

out = Path(sys.argv[1])
out.mkdir(parents=True, exist_ok=True)
for source in Path(__file__).parent.glob("*.onnxtxt"):
    first, *rest = re.split(r"^# model: (\S+)$", source.read_text(encoding="utf-8"), flags=re.MULTILINE)
    for name, text in zip(rest[::2], rest[1::2], strict=True) if rest else [(source.stem, first)]:
        header = "" if "ir_version" in text else '<ir_version: 8, opset_import: ["": 17]>\n'
        onnx.save(onnx.parser.parse_model(header + text), out / f"{name}.onnx")
(out / "built").touch()
