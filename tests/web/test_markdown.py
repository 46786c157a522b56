from html.parser import HTMLParser

import pytest

from frameworks.web.tags import markdown


def elements(text):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(markdown(text))
    return found


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[a](javascript:alert(1))",
        "[a](JaVaScRiPt&#58;alert(1))",
        "<javascript:alert(1)>",
        "[a]\n\n[a]: vbscript:x",
        "[a](data:text/html,x)",
        "[a](data:image/png;base64,AAAA)",
    ],
)
def test_html_and_script_links_stay_text(text):
    assert {tag for tag, _ in elements(text)} == {"p"}


def test_an_image_is_not_loaded():
    assert [tag for tag, _ in elements("![a](https://example.org/a.png)")] == ["p", "a"]


def test_ordinary_markdown_is_rendered_without_styles_or_stray_attributes():
    found = elements('# Title\n\n[a](https://example.org "\\" onclick=\\"x")\n\n|a|\n|-:|\n|1|')
    assert {"h3", "a", "table"} <= {tag for tag, _ in found}
    assert {name for _, attributes in found for name in attributes} == {"dir", "href", "title"}
