"""Bytes, text and JSON from a user's file, gzipped or not, within limits."""

import contextlib
import gzip
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfcgnn.errors import InputError

MEBIBYTE = 2**20
MAX_DATA_BYTES = 1024 * MEBIBYTE
MAX_STRUCTURE_BYTES = 128 * MEBIBYTE
MAX_NESTING = 50
DEFAULT_ENCODING = "utf-8"


def plain_name(path: Path | str) -> str:
    """The file's name in lower case, without `.gz`."""
    return (path if isinstance(path, str) else path.name).lower().removesuffix(".gz")


@contextlib.contextmanager
def library_errors(what: str) -> Iterator[None]:
    """Blames the input for whatever a library's parser raises: they raise anything on bad files."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"it cannot be read as {what} ({detail}). Check that it is complete and of that format."
        ) from None


@contextlib.contextmanager
def located(origin: object) -> Iterator[None]:
    """Puts the place in front of the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _too_large(limit: int) -> InputError:
    return InputError(
        f"it holds more than {limit // MEBIBYTE} MiB once decompressed, which is the limit. "
        "Split it into smaller files."
    )


def read_bytes(path: Path, limit: int = MAX_DATA_BYTES) -> bytes:
    opener = gzip.open if path.name.lower().endswith(".gz") else open
    try:
        with opener(path, "rb") as file:
            file.seek(limit)  # measures a compressed file without holding it in memory
            if file.read(1):
                raise _too_large(limit)
            file.seek(0)
            return bytes(file.read())
    except FileNotFoundError:
        raise InputError("there is no such file. Check the path.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"it cannot be read ({reason}). Check the file.") from None


def check_version(stored: int, newest: int) -> None:
    if stored > newest:
        raise InputError(
            f"it has format version {stored}, and this tfcgnn reads up to {newest}. Upgrade tfcgnn."
        )


def check_archive(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_DATA_BYTES:
        raise _too_large(MAX_DATA_BYTES)


def decoded(content: bytes, encoding: str = DEFAULT_ENCODING, errors: str = "strict") -> str:
    try:
        return content.decode(encoding, errors).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"it is not {encoding} text. Save it as UTF-8 or, for a table, name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise InputError(f"'{encoding}' is no known encoding. Try cp1252 or utf-16.") from None


def too_deep() -> InputError:
    return InputError(f"it is nested more than {MAX_NESTING} levels deep. Check the file.")


def parse_json(text: str) -> Any:
    try:
        content = json.loads(text)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise InputError(f"it is not valid JSON ({error}). Correct it.") from None
    level = [content]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    if level:
        raise too_deep()
    return content


def read_json(path: Path) -> Any:
    with located(path):
        return parse_json(decoded(read_bytes(path)))
