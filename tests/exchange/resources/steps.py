"""The steps of importing and exporting a table, as a browser takes them."""

import html
import io
import re

import openpyxl
from django.core.files.uploadedfile import SimpleUploadedFile


def address(table, study="pilot"):
    return f"/admin/studies/{study}/data/{table}/import/"


def preview(client, table, content, study="pilot", **chosen):
    file = SimpleUploadedFile("file", content.encode() if isinstance(content, str) else content)
    return client.post(address(table, study), {"format": "0", "import_file": file, **chosen})


def confirmation(page):
    """Return what the browser sends when Confirm is pressed on this preview."""
    assert 'name="confirm"' in page.text, problems(page)
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
    return {name: html.unescape(value) for name, value in hidden} | {"confirm": ""}


def confirm(client, page):
    return client.post(page.request["PATH_INFO"], confirmation(page), follow=True)


def import_file(client, table, content, study="pilot", **chosen):
    return confirm(client, preview(client, table, content, study, **chosen))


def problems(page):
    return "\n".join(map(str, page.context["problems"]))


def export(client, table, format="csv", study="pilot"):
    return client.get(f"/admin/studies/{study}/data/{table}.{format}").content


def workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()
