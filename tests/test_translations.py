import gettext
import re
import runpy

from babel.messages import pofile

from tests.support import ROOT

FOLDER = ROOT / "resources" / "locale"


def test_every_marked_text_is_translated_with_the_same_placeholders_and_compiled():
    with (FOLDER / "zh_CN" / "LC_MESSAGES" / "gdviz.po").open("rb") as file:
        written = {message.id: message.string for message in pofile.read_po(file) if message.id}
    compiled = gettext.translation("gdviz", FOLDER, ["zh_CN"])
    assert (
        sorted(written)
        == runpy.run_path(str(ROOT / "scripts" / "translations.py"))["marked_text"]()
    )
    for text, translation in written.items():
        assert translation and compiled.gettext(text) == translation, text
        assert set(re.findall("{.*?}", text)) == set(re.findall("{.*?}", translation)), text
