"""`attune chart` draws one chart of the report as SVG, PNG or PDF."""

from argparse import ArgumentParser
from typing import Any

from frameworks.management.base import add_output_arguments, chosen_format
from frameworks.management.report_command import ReportCommand, add_options, add_study_arguments
from frameworks.reports.data.options import OPTIONS
from frameworks.studies import activity


class Command(ReportCommand):
    help = "Draw a chart of the reliability report."

    def add_arguments(self, parser: ArgumentParser) -> None:
        # Imported here because the charts load NumPy, and `attune --help` imports every command.
        from frameworks.reports.output.charts import CHARTS, FORMATS

        parser.add_argument("chart", choices=CHARTS, metavar="CHART", help=", ".join(CHARTS))
        add_study_arguments(parser)
        add_options(parser, (name for name in OPTIONS if name not in ("among", "order")))
        add_output_arguments(parser, FORMATS)

    def handle(self, *, chart: str, **options: Any) -> None:
        from frameworks.reports.agreement.heatmap import without_hidden
        from frameworks.reports.output.charts import FORMATS, draw

        analyses = list(map(without_hidden, self.analyses(chart, options)))
        format = chosen_format(options, FORMATS)
        drawn = draw(chart, analyses, format)
        activity.exported([one.study for one in analyses], f"the chart {chart} by command")
        self.deliver(iter([drawn]), format, options["output"])
