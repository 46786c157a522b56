"""How a text file's encoding is chosen, and what the user is shown of it."""

import pytest

from tests import make
from tests.exchange.resources.steps import workbook

TURKISH = "id,post,reply\nc,Bugün işimi kaybettim.,Oh"


def run(write, content, *flags):
    return make.command("import_conversations", write(content), "--study", "pilot", *flags).said


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Ça va? It’s déjà vu – naïve."),
        ("mac_roman", "It’s déjà vu, she’s naïve."),
        ("cp1256", "شكرا"),
        ("cp932", "今日は仕事を失った。"),
        ("cp949", "오늘 직장을 잃었어요"),
        ("utf-16-be", "Bugün işimi"),
        ("utf-16-le", "Only ASCII"),
    ],
)
def test_another_encoding_is_asked_for_and_then_shown(study, write, encoding, text):
    content = f'id,post,reply\nc,"{text}",Oh'.encode(encoding)
    line = 1 if encoding.startswith("utf") else 2
    said = make.refusal("import_conversations", write(content), "--study", "pilot")
    assert f"line {line}: this is not utf-8 text" in said
    assert "--encoding" in said
    shown = "id,post,reply" if line == 1 else f'c,"{text}",Oh'
    assert f"line {line} reads “{shown}”" in run(write, content, "--encoding", encoding)
    assert make.texts(study)["c"][0]["text"] == text


def test_an_encoding_may_have_its_name_on_the_web(study, write):
    run(write, "id,post,reply\nc,วันนี้,Oh".encode("cp874"), "--encoding", "windows-874")
    assert make.texts(study)["c"][0]["text"] == "วันนี้"


def test_json_takes_an_encoding_too(study, write):
    content = '[{"id": "c", "post": "Bugün işimi kaybettim.", "reply": "Oh"}]'
    run(write, content.encode("cp1254"), "--encoding", "cp1254")
    assert make.texts(study)["c"][0]["text"] == "Bugün işimi kaybettim."


@pytest.mark.parametrize("flags", [[], ["--encoding", "cp1252"]])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_read_as_unicode_whatever_is_given(study, write, encoding, flags):
    assert ("needs no --encoding" in run(write, TURKISH.encode(encoding), *flags)) == bool(flags)
    assert make.texts(study)["c"][0]["text"] == "Bugün işimi kaybettim."


def test_utf_8_is_recognised_when_its_first_accent_comes_late(study, write):
    run(write, f"id,post,reply\nc,{'word ' * 42_000},işimi")
    assert make.texts(study)["c"][1]["text"] == "işimi"


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (TURKISH.encode("cp1254"), ["--encoding", "utf-8"], "line 2: this is not utf-8 text"),
        (TURKISH.encode(), ["--encoding", "turkic"], "there is no encoding called turkic"),
        (TURKISH.encode(), ["--encoding", "hex"], "there is no encoding called hex"),
        (TURKISH.encode(), ["--encoding", "x-user-defined"], "there is no encoding called x-user"),
        (TURKISH.encode("utf-16-le"), ["--encoding", "utf-32"], "line 1: this is not utf-32"),
        (TURKISH.encode("utf-16")[:-1], [], "line 2: this is not utf-16le text"),
        (TURKISH.replace("\n", "\r").encode("cp1254"), [], "line 2: this is not utf-8"),
        (b"\xef\xbb\xbfid\n\xe9", ["--encoding", "cp1252"], "line 2: this is not utf-8"),
        ((make.INPUTS / "field/damaged_utf8.csv").read_bytes(), [], "line 6: this is not utf-8"),
        ((make.INPUTS / "field/cp1256_one_word.csv").read_bytes(), [], "line 5: this is not"),
        (bytes(range(256)), [], "line 1: this is not utf-8 text"),
    ],
)
def test_what_cannot_be_decoded_is_refused(study, write, content, flags, message):
    assert message in make.refusal(
        "import_conversations", write(content), "--study", "pilot", *flags
    )


def test_a_bad_byte_below_good_accents_is_called_damage(study):
    said = make.refusal(
        "import_conversations", make.INPUTS / "field/damaged_utf8.csv", "--study=pilot"
    )
    assert "line 6: this is not utf-8 text, but the lines above are" in said


def test_an_option_that_does_not_apply_to_a_file_is_remarked_on(study, write):
    book = workbook([("id", "post", "reply"), ("c", "Hi", "Oh")])
    assert "needs no --encoding" in run(write, book, "--encoding", "cp1252")
    assert "--sheet does not apply" in run(write, "id,post,reply\nd,Hi,Oh", "--sheet", "Data")
