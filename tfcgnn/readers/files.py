"""Bytes, text and JSON from a user's file, compressed or not, within limits."""

import bz2
import contextlib
import gzip
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tfcgnn.errors import InputError

MEBIBYTE = 2**20
MAX_DATA_BYTES = 1024 * MEBIBYTE
MAX_STRUCTURE_BYTES = 128 * MEBIBYTE
MAX_NESTING = 50
DEFAULT_ENCODING = "utf-8"
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMPRESSED = re.compile(r"\.(gz|bz2|xz)$")
_JSON_SPACE = re.compile(r"[ \t\r\n]*")


def plain_name(path: Path | str) -> str:
    """The file's name in lower case, without `.gz`, `.bz2` or `.xz`."""
    return _COMPRESSED.sub("", (path if isinstance(path, str) else path.name).lower())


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
    opener = _OPENERS.get(path.suffix.lower(), contextlib.nullcontext)
    try:
        with path.open("rb") as stored, opener(stored) as file:
            file.seek(limit)  # measures a compressed file without holding it in memory
            if file.read(1):
                raise _too_large(limit)
            file.seek(0)
            return bytes(file.read())
    except FileNotFoundError:
        raise InputError("there is no such file. Check the path.") from None
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"it cannot be read ({reason}). Check the file.") from None


def check_version(stored: int, newest: int) -> None:
    if stored > newest:
        raise InputError(
            f"it has format version {stored}, and this tfcgnn reads up to {newest}. Upgrade tfcgnn."
        )


def check_unpacked_size(size: int, limit: int = MAX_DATA_BYTES) -> None:
    if size > limit:
        raise _too_large(limit)


def check_archive(archive: zipfile.ZipFile, limit: int = MAX_DATA_BYTES) -> None:
    check_unpacked_size(sum(member.file_size for member in archive.infolist()), limit)
    for member in archive.infolist():
        # With the other methods, Python does not stop at the size that a member claims.
        is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not is_usual or member.flag_bits & 1:
            raise InputError("it is encrypted, or packed by an unusual method. Unpack it first.")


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
    content, *more = parse_json_values(text)
    if more:
        raise InputError("it is not valid JSON (more follows its end). Correct it.")
    return content


def parse_json_values(text: str) -> list[Any]:
    """One value or more, as in JSON lines."""

    def next_start(position: int) -> int:
        return _JSON_SPACE.match(text, position).end()  # type: ignore[union-attr]

    decoder, position = json.JSONDecoder(), next_start(0)
    values: list[Any] = []
    try:
        while not values or position < len(text):
            value, end = decoder.raw_decode(text, position)
            values.append(value)
            position = next_start(end)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise InputError(f"it is not valid JSON ({error}). Correct it.") from None
    level = values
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
    return values


def read_json(path: Path) -> Any:
    with located(path):
        return parse_json(decoded(read_bytes(path)))
