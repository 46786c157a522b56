"""How a text file's encoding is chosen, and what the user is shown of it."""

import pytest

from tests import make

TURKISH = "id,post,reply\nc,Bugün işimi kaybettim.,Oh"


def run(write, content, *flags):
    return make.command("import_conversations", write(content), "--study", "pilot", *flags).said


def test_a_guessed_encoding_is_shown_with_accented_words(study, write):
    said = run(write, TURKISH.encode("cp1254"))
    assert "guessed encoding, cp1254, it has words such as “Bugün” and “işimi”." in said
    assert make.texts(study)["c"][0]["text"] == "Bugün işimi kaybettim."


def test_the_option_overrides_the_guess(study, write):
    said = run(write, TURKISH.encode("cp1254"), "--encoding", "cp1252")
    assert "chosen encoding, cp1252, it has words such as “Bugün” and “iþimi”." in said


def test_json_in_a_legacy_encoding_shows_its_words_too(study, write):
    content = '[{"id": "c", "post": "Bugün işimi kaybettim.", "reply": "Oh"}]'
    assert "“işimi”" in run(write, content.encode("cp1254"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_needs_no_check(study, write, encoding):
    assert "encoding" not in run(write, TURKISH.encode(encoding))
    assert make.texts(study)["c"][0]["text"] == "Bugün işimi kaybettim."


def test_utf_8_is_recognised_when_its_first_accent_comes_late(study, write):
    run(write, f"id,post,reply\nc,{'word ' * 42_000},işimi")
    assert make.texts(study)["c"][1]["text"] == "işimi"


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (TURKISH.encode("cp1254"), ["--encoding", "utf-8"], "line 2: this is not utf-8 text"),
        (TURKISH.encode(), ["--encoding", "turkic"], "there is no encoding called turkic"),
        (bytes(range(256)), [], "it does not look like text"),
    ],
)
def test_what_cannot_be_decoded_is_refused(study, write, content, flags, message):
    assert message in make.refusal(
        "import_conversations", write(content), "--study", "pilot", *flags
    )
