"""How every command starts, speaks and fails."""

import argparse
import atexit
import contextlib
import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from tfcgnn import __version__
from tfcgnn.cpu_tuning import tune_tensorflow
from tfcgnn.errors import InputError, InputWarning, LostWorkerError

if TYPE_CHECKING:
    from tfcgnn.readers.layouts.tabular import TableOptions

# Start-up makes millions of lasting objects, which Python would keep searching for garbage.
_OBJECTS_PER_COLLECTION = 50_000


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, **kwargs: Any) -> None:
        # Abbreviations would break as soon as a later release adds a flag that starts alike.
        super().__init__(prog, allow_abbrev=False, **kwargs)
        self.add_argument("--version", action="version", version=f"tfcgnn {__version__}")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nSee {self.prog} --help.\n")


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="?", type=Path, metavar="DATA", help="a data set: a folder, or a file")
    add("--example", action="store_true", help="use the built-in 3,938 crystals as DATA")


def add_features_argument(parser: argparse.ArgumentParser) -> None:
    meaning = "as for training: ids may repeat"
    parser.add_argument("--features", nargs="+", default=[], metavar="COLUMN", help=meaning)


def add_table_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--id-column", metavar="NAME", help="the table's ids, if they are not found"
    )
    parser.add_argument(
        "--structure-column", metavar="NAME", help="its structures, files or SMILES, if in doubt"
    )
    parser.add_argument("--encoding", default="utf-8", metavar="NAME", help="of the table (utf-8)")


def table_options(arguments: argparse.Namespace) -> "TableOptions":
    from tfcgnn.readers.layouts.tabular import TableOptions

    return TableOptions(arguments.encoding, arguments.id_column, arguments.structure_column)


def check_new_file(path: Path, flag: str, overwrite: bool) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: {flag} must name a file in a folder that exists.")
    if path.exists() and not (overwrite and path.is_file()):
        raise InputError(f"{path} exists. Choose another {flag}, or add --overwrite.")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {message}")


class _Terminated(KeyboardInterrupt):
    """What a job scheduler sends, which must clean up just as Ctrl-C does."""


@contextlib.contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    def interrupt(*_: Any) -> NoReturn:
        raise _Terminated

    before = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def configure_tensorflow() -> None:
    """Makes it quiet, and quick on a CPU. This must come before it is loaded."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # or Python spends a second collecting TensorFlow as it exits
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    tune_tensorflow()
    for library in ("tensorflow", "absl"):
        logging.getLogger(library).addFilter(lambda record: record.levelno >= logging.ERROR)


def _discard(stream: TextIO) -> None:
    """Python must not try to flush to a closed pipe at exit either."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Unheeded:
    """A stream whose reader may go away, as with `| head`, without stopping the work."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            _discard(self._stream)
        return len(text)


def unheeded(stream: TextIO) -> Any:
    return _Unheeded(stream)


def run(
    parser: Parser, command: Callable[[argparse.Namespace], int], argv: Sequence[str] | None
) -> int:
    """Runs a command, with a short message instead of a traceback when the fault is not ours."""
    arguments = parser.parse_intermixed_args(argv)
    configure_tensorflow()
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale's encoding may not hold users' ids
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments.typed = [parser.prog, *(sys.argv[1:] if argv is None else argv)]
    with (
        warnings.catch_warnings(action="ignore"),
        _termination_as_interrupt(),
        contextlib.redirect_stdout(sys.stdout or io.StringIO()),  # None, if it was closed
        contextlib.redirect_stderr(unheeded(sys.stderr or io.StringIO())),
    ):
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = _show_warning
        try:
            status = command(arguments)
            sys.stdout.flush()
            return status
        except InputError as error:
            say(f"error: {error}")
            if isinstance(error, LostWorkerError):
                os._exit(1)
        except MemoryError:
            say(
                "error: the memory ran out. Lower --batch-size, or stream data from tfcgnn-prepare."
            )
        except BrokenPipeError:  # as with `| head`
            _discard(sys.stdout)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            cause = f"{place}{error.strerror or error}. Check the path, its rights and the disk."
            say(" ".join([f"error: {cause}", *getattr(error, "__notes__", [])]))
        except KeyboardInterrupt as stop:
            say(" ".join(["\nStopped.", *getattr(stop, "__notes__", [])]))
            return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    return 1
