"""Puts the page into one file: python explore/bundle.py LIBRARY.wasm PAGE.html

A page that is opened from disk may load no module from there, so each becomes a data URL.
"""

import json
import re
import sys
from base64 import b64encode
from pathlib import Path

HERE = Path(__file__).parent


def data_url(module: Path) -> str:
    # A data URL has no folder, so imports go by bare name, through the import map.
    code = module.read_text(encoding="utf-8").replace(' from "./', ' from "')
    code += f"//# sourceURL={module.name}\n"
    return f"data:text/javascript;base64,{b64encode(code.encode()).decode()}"


def bundle(library: Path) -> str:
    imports = {module.name: data_url(module) for module in sorted(HERE.glob("js/*.js"))}
    wasm = b64encode(library.read_bytes()).decode()
    lake = (HERE.parent / "examples" / "lake.csv").read_text(encoding="utf-8")
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sorted(HERE.glob("css/*.css")))
    parts = {
        "style": f"<style>\n{style}</style>",
        "lake": f'<script id="lake" type="text/csv">{lake}</script>',
        "library": f'<script id="library" type="application/wasm">{wasm}</script>',
        "modules": f'<script type="importmap">{json.dumps({"imports": imports})}</script>\n'
        '<script type="module">import "main.js";</script>',
    }
    page = (HERE / "index.html").read_text(encoding="utf-8")
    return re.sub(r"<!-- bundle: (\w+) -->", lambda mark: parts[mark[1]], page)


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(bundle(Path(sys.argv[1])), encoding="utf-8")
