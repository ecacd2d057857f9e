"""Bring each catalogue in resources/locale up to date with the source, and compile it."""

import ast
from pathlib import Path

from babel.messages import Catalog, mofile, pofile

ROOT = Path(__file__).parent.parent
HEADER = b'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'


def marked_text():
    """Babel's own extractor misses calls inside f-strings."""
    return sorted(
        {
            node.args[0].value
            for path in (ROOT / "gdviz").rglob("*.py")
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.Call)
            and getattr(node.func, "id", None) in ("_", "N_")
            and isinstance(node.args[0], ast.Constant)
        }
    )


def main():
    for path in ROOT.glob("resources/locale/*/LC_MESSAGES/gdviz.po"):
        with path.open("rb") as file:
            old = pofile.read_po(file)
        new = Catalog(path.parents[1].name, fuzzy=False)
        for text in marked_text():
            if not new.add(text, old[text].string if text in old else "").string:
                print(f"{new.locale} lacks: {text}")
        with path.open("wb") as file:
            file.write(HEADER)
            pofile.write_po(file, new, width=None, omit_header=True)
        new.mime_headers = [("Project-Id-Version", "gdviz"), ("Last-Translator", "gdviz")]
        with path.with_suffix(".mo").open("wb") as file:
            mofile.write_mo(file, new)


if __name__ == "__main__":
    main()
