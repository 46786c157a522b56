"""Writes every table and export as a file. Run this module with the folder as its argument."""

import os
import sys
from pathlib import Path

import django


def main(folder):
    os.environ["DJANGO_SETTINGS_MODULE"] = "annotation_site.settings"
    django.setup()
    from django.core.management import CommandError, call_command

    from frameworks.exchange.exports import LAYOUTS, formats_of
    from frameworks.reports.tables import TABLES

    commands = [("report", table) for table in TABLES]
    commands += [("export", "--gold", "--layout", layout) for layout in LAYOUTS]
    folder.mkdir()
    for command in commands:
        output = folder / f"{command[0]} {command[-1]}"
        format = "json" if command[0] == "report" else formats_of(command[-1])[0]
        try:
            call_command(*command, "--format", format, "--output", str(output))
        except CommandError as refusal:
            output.write_text(f"Refused: {refusal}", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
