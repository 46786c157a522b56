"""Scripts and style sheets are compressed, and pages are not."""

import gzip

SHEET = "/static/css/attune.css"
GZIP = {"Accept-Encoding": "gzip"}


def test_a_style_sheet_is_compressed_for_a_browser_that_accepts_it(db, client):
    plain, packed = client.get(SHEET).getvalue(), client.get(SHEET, headers=GZIP).getvalue()
    assert b"--accent" in plain
    assert gzip.decompress(packed) == plain


def test_a_compressed_file_is_not_sent_again_to_a_browser_that_has_it(db, client):
    first = client.get(SHEET, headers=GZIP)
    first.getvalue()
    assert client.get(SHEET, headers=GZIP | {"If-None-Match": first["ETag"]}).status_code == 304


def test_a_page_is_not_compressed(db, client):
    assert "Content-Encoding" not in client.get("/sign-in/", headers=GZIP)
