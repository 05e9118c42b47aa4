"""What each course site puts in its downloads and takes in its uploads: one module a site."""

from collections.abc import Iterable

from floatlab.classroom.sites import blackboard, canvas, moodle
from floatlab.classroom.sites.site import GradeSheet
from floatlab.classroom.sites.table import HEADER_SEARCH_ROWS, Table

# A Moodle or Blackboard name may fit Canvas's looser pattern too, so Canvas comes last.
SITES = {site.name.lower(): site for site in (moodle.SITE, blackboard.SITE, canvas.SITE)}


def find_grade_sheet(tables: Iterable[Table]) -> GradeSheet | None:
    """The first table that is a site's own export. Moodle's is known only by its shape."""
    for table in tables:
        for site in reversed(SITES.values()):
            for header in table.filled_rows()[:HEADER_SEARCH_ROWS]:
                if sheet := site.read_sheet(table, header):
                    return sheet
    return None
