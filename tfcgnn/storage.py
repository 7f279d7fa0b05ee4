"""Writing files so that a reader sees the old content or the new, and never a part."""

import contextlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

DRAFT = ".draft-"
_FORMULA = re.compile(r"\s*[=+\-@]|\t")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Those of a command that was killed."""
    for draft in folder.glob(f"{DRAFT}*"):
        remove(draft)


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or a new folder, and moves it to `path` if all goes well."""
    draft = path.with_name(f"{DRAFT}{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield draft
        for written in (draft, *draft.rglob("*")):
            if written.is_file():
                with written.open("r+b") as file:
                    os.fsync(file.fileno())  # or a power cut could leave it empty after the move
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        remove(draft)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which a spreadsheet takes no text for a formula."""
    safe = table.apply(lambda cells: cells if cells.dtype.kind in "iuf" else cells.map(_as_text))
    safe = safe.rename(columns=_as_text)
    return str(safe.to_csv(index=False, header=header, lineterminator="\n"))


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\r", "\n")  # which gets the cell quoted; a bare one would start a new row
    return f"'{cell}" if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell
