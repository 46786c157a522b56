# SHIM
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.table import ROWS_ON_A_PAGE as ROWS_ON_A_PAGE
from frameworks.reports.table import Row
from frameworks.reports.tables import TABLES


def all_rows(table: str, analysis: Analysis) -> list[Row]:
    return TABLES[table].all_rows(analysis)


def first_rows(table: str, analysis: Analysis) -> list[Row]:
    return TABLES[table].first_rows(analysis)
