"""Turns keywords into flags, runs the command in process, and turns its exit code into an exception."""

import contextlib
import difflib
import functools
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from folkways import _native
from folkways._errors import CapReached, Error, InputError
from folkways._results import Report, printable
from folkways._tables import Names, names_file

# The keywords that take names, and the column that a list of them is given.
COLUMNS = {"concepts": "concept", "cultures": "culture", "only_cultures": "culture", "exclude": "concept"}
REDRAW_MILLISECONDS = 100
INTERRUPTED = 130


@functools.cache
def keywords(command: str) -> dict[str, bool]:
    return {name.replace("-", "_"): takes_value for name, takes_value in _native.flags(command.split())}


def flags(command: str, options: Mapping[str, object], scratch: Path) -> Iterator[str]:
    known = keywords(command)
    for name, value in options.items():
        if name not in known:
            hints = "".join(f" Is it {near!r}?" for near in difflib.get_close_matches(name, known, 1))
            raise TypeError(f"{command} has no keyword {name!r}.{hints}")
        flag = "--" + name.replace("_", "-")
        if value is None:
            continue
        if not known[name]:
            if value not in (True, False):
                raise TypeError(f"{name} is True or False, not {value!r}")
            yield from [flag] if value else []
        elif name in COLUMNS:
            yield f"{flag}={names_file(cast(Names, value), COLUMNS[name], scratch)}"
        else:
            # A comma parts two mappings, and columns are matched without theirs.
            given = [text.replace(",", "") if name == "map" else text for text in texts(value)]
            # An empty filter would let every claim through.
            if not given and name not in ("attribute", "map"):
                raise InputError(f"{name} is empty. Give it a value, or leave it out")
            yield from (f"{flag}={text}" for text in given)


def texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"{name}={'|'.join(texts(inner))}" for name, inner in value.items())
    elif isinstance(value, os.PathLike):
        yield os.fspath(value)
    elif isinstance(value, Iterable) and not isinstance(value, str):
        yield from (text for inner in value for text in texts(inner))
    else:
        yield str(value).lower() if isinstance(value, bool) else str(value)


def note(text: str) -> None:
    from tqdm import tqdm

    tqdm.write(printable(text), file=sys.stderr)


class Display:
    """A bar for each task, in a terminal or a notebook."""

    def __init__(self) -> None:
        self.bars: dict[int, Any] = {}
        self.is_watched = "ipykernel" in sys.modules or sys.stderr is not None and sys.stderr.isatty()

    def show(self, tasks: list[_native.Task], notices: list[str]) -> None:
        for number in self.bars.keys() - {task.number for task in tasks}:
            self.bars.pop(number).close()
        for notice in notices:
            note(f"note: {notice}")
        for task in tasks if self.is_watched else []:
            from tqdm import tqdm

            if task.number not in self.bars:
                units = {"unit": "B", "unit_scale": True} if task.counts_bytes else {}
                self.bars[task.number] = tqdm(desc=printable(task.label), total=task.total, leave=False, **units)
            self.bars[task.number].n = task.done
            self.bars[task.number].set_postfix_str(printable(task.detail))


def wait(job: _native.Job, display: Display) -> tuple[int, bytes, list[str]]:
    while (outcome := job.wait(REDRAW_MILLISECONDS)) is None:
        display.show(*job.progress())
    return outcome


def run(arguments: list[str], searched: list[str], index: _native.Index) -> bytes:
    """Returns standard output."""
    job, display = _native.Job(arguments, searched, index), Display()
    try:
        code, output, remarks = wait(job, display)
    except BaseException:
        job.cancel()
        note("stopping once the replies that are paid for have arrived; the same call resumes")
        # It may have just ended.
        with contextlib.suppress(RuntimeError):
            wait(job, display)
        raise
    finally:
        display.show([], job.progress()[1])
    message = remarks.pop().removeprefix("error: ") if code and remarks else ""
    for remark in remarks:
        if remark.startswith("warning: "):
            warnings.warn(remark.removeprefix("warning: "), stacklevel=4)
        else:
            note(remark)
    if code == CapReached.exit_code:
        error = CapReached(message)
        error.report = next(iter(Report._of_lines(output)), Report())
        raise error
    if code:
        raise {InputError.exit_code: InputError, INTERRUPTED: KeyboardInterrupt}.get(code, Error)(message)
    return output
