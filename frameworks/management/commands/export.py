"""`attune export` writes ratings or other records to a file."""

from argparse import ArgumentParser
from typing import Any

from frameworks.exchange.exports import FORMATS, LAYOUT_NAMES, Selection, export, formats_of
from frameworks.exchange.exports.activity import record_export
from frameworks.management.base import AttuneCommand, add_output_arguments, chosen_format
from frameworks.models import Kind, Study


class Command(AttuneCommand):
    help = "Write the ratings, other records or a whole replication package to a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        several: dict[str, Any] = {"action": "append", "default": []}
        parser.add_argument("--study", **several, metavar="SLUG", help="default: all but the demo")
        parser.add_argument("--layout", choices=LAYOUT_NAMES, default="long")
        parser.add_argument(
            "--kind", **several, choices=Kind.values, help="only this kind of rater"
        )
        parser.add_argument("--rater", **several, metavar="NAME", help="only this rater")
        parser.add_argument("--gold", action="store_true", help="add the default gold set's values")
        parser.add_argument("--gold-set", default="", metavar="NAME", help="use this gold set")
        parser.add_argument("--fields", metavar="A,B", help="the fields to keep; default: all")
        parser.add_argument(
            "--without-texts", action="store_true", help="leave texts and comments out of a package"
        )
        parser.add_argument("--pseudonyms", action="store_true", help="replace raters' names")
        parser.add_argument(
            "--include-uncounted",
            action="store_true",
            help="add raters who are excluded or have not qualified, marked in a column `counted`",
        )
        add_output_arguments(parser, FORMATS)

    def handle(self, **options: Any) -> None:
        studies = Study.objects.combined(options["study"])
        switches = {name: options[name] for name in Selection.OPTIONS}
        switches["deleted_studies"] = options["layout"] == "activity" and not options["study"]
        selection = Selection(studies, options["kind"], options["rater"], **switches)
        format = chosen_format(options, formats_of(options["layout"]))
        chunks = export(selection, options["layout"], format)
        record_export(studies, options["layout"], "by command", options)
        self.deliver(chunks, format, options["output"])
        self.say(*selection.notes)
