"""An exception for each of the command's exit codes. Ctrl-C raises `KeyboardInterrupt`."""

from folkways._results import Report


class Error(Exception):
    """A job failed. What it had bought is stored, and the same call resumes."""

    exit_code = 1


class InputError(Error, ValueError):
    """A keyword or a file is wrong. Nothing was changed."""

    exit_code = 2


class CapReached(Error):
    """A job stopped at `max_cost` or `max_requests`. The dataset is usable, and `report` says what it holds."""

    exit_code = 3
    report: Report
