"""The items of a CIF that describe a crystal. A syntax error in any other item does no harm."""

import dataclasses
import functools
import re
from collections.abc import Iterator

import gemmi
import numpy as np

from tfcgnn.errors import InputError

MAX_LINES = 1_000_000
MAX_WORDS = 10_000_000
UNKNOWN = ("?", ".", "")

_WANTED = re.compile(
    r"_(atom_site(?!_aniso|_moment)|cell_(?!meas)|chemical_formula_s|space_group|symmetry)"
)
_QUOTE = re.compile("['\";]")
_ONLY_ONCE = ("_cell_length_", "_cell_angle_", "_atom_site_fract_", "_atom_site_cartn_")
# What word processors and web pages make of minus signs, spaces and quotes.
_TYPOGRAPHY = str.maketrans(
    "\u2212\u2013\u2010\u00a0\u2018\u2019\u201c\u201d\f\x1a", "--- ''\"\"  "
)
# A text field, in which nothing starts; or the start of a block, a loop with its tags, or a tag.
_START = re.compile(
    r"^;(?s:.*?)^;|^[ \t]*+(?:(data_\S*)|(loop_(?:\s++(?:_\S+|#.*))*+|_))",
    re.MULTILINE | re.IGNORECASE,
)

Tags = dict[str, list[str]]  # in lower case, and with an underscore for the dot of newer files


@dataclasses.dataclass
class Block:
    name: str
    tags: Tags = dataclasses.field(default_factory=dict)
    fault: str | None = None

    def add(self, parsed: gemmi.cif.Block) -> None:
        for item in parsed:
            if isinstance(pair := item.pair, tuple):
                if tag := _wanted(pair[0]):
                    self._put(tag, [pair[1]], is_main=True)
            elif (loop := item.loop) is not None and any(tags := list(map(_wanted, loop.tags))):
                values = loop.values
                # Other loops may repeat the sites' labels, in any order.
                is_main = any(tag.startswith(_ONLY_ONCE) for tag in tags)
                for index, tag in enumerate(tags):
                    if tag:
                        self._put(tag, values[index :: len(tags)], is_main=is_main)

    def _put(self, tag: str, column: list[str], *, is_main: bool) -> None:
        values = column
        if _QUOTE.search("".join(column)):
            values = [_unquoted(value) if value[:1] in "'\";" else value for value in column]
        if (earlier := self.tags.setdefault(tag, values)) is values:
            return
        if earlier != values and tag.startswith(_ONLY_ONCE) and set(earlier) - set(UNKNOWN):
            self.fault = f"it gives {tag[:60]} twice. Start each structure with a data_ line."
        if is_main or not tag.startswith("_atom_site_"):
            self.tags[tag] = values


def first(tags: Tags, *names: str) -> str | None:
    """The first value that is known, of the tags with these names."""
    for name in names:
        if (values := tags.get(name)) and values[0] not in UNKNOWN:
            return values[0]
    return None


@functools.lru_cache(4096)
def _wanted(tag: str) -> str:
    """The tag in its normal form, or nothing if it is of no use here."""
    normal = tag.lower().replace(".", "_").rstrip("_")
    return normal if _WANTED.match(normal) else ""


def _unquoted(value: str) -> str:
    return gemmi.cif.as_string(value).strip()


def blocks_of(text: str) -> list[Block]:
    content = text.translate(_TYPOGRAPHY).encode("ascii", "replace")
    _check_size(content)
    try:
        document = gemmi.cif.read_string(content, check_level=0)
    except (ValueError, RuntimeError):
        return _salvaged(content.decode())
    blocks = [Block(parsed.name) for parsed in document]
    for block, parsed in zip(blocks, document, strict=True):
        block.add(parsed)
    return blocks


def _check_size(content: bytes) -> None:
    if len(content) < MAX_LINES:
        return
    is_word = np.frombuffer(content, np.uint8) > ord(" ")
    if content.count(b"\n") > MAX_LINES or (is_word[1:] > is_word[:-1]).sum() > MAX_WORDS:
        raise InputError(
            f"it has more than {MAX_LINES:,} lines or {MAX_WORDS:,} words. "
            "Split it into smaller files."
        )


def _items(text: str) -> Iterator[tuple[re.Match[str], str]]:
    starts = [start for start in _START.finditer(text) if start.lastindex]
    ends = [*(start.start() for start in starts[1:]), len(text)]
    for start, end in zip(starts, ends, strict=False):
        yield start, text[start.start() : end].strip()


def _salvaged(text: str) -> list[Block]:
    """gemmi stops at the first error, so here it gets the items that matter one by one."""
    blocks = [Block("")]
    for start, item in _items(text):
        if start[1]:
            blocks.append(Block(start[1].removeprefix("data_")))
            continue
        is_loop = start[2] != "_"
        words = start[2].split() if is_loop else item.split(maxsplit=1)[:1]
        if not (wanted := [tag for tag in map(_wanted, words) if tag]):
            continue
        try:
            blocks[-1].add(gemmi.cif.read_string(f"data_a\n{item}\n", check_level=0)[0])
        except (ValueError, RuntimeError):
            if not is_loop:  # a value with spaces but no quotes, or with stray text below it
                value = "".join(item.split(maxsplit=1)[1:]).split("\n")[0].split(" #")[0]
                blocks[-1].tags[wanted[0]] = [value.strip("'\" \t")]
            elif any(tag.startswith(_ONLY_ONCE) or tag.endswith("xyz") for tag in wanted):
                blocks[-1].tags.setdefault(wanted[0], [])
                blocks[-1].fault = (
                    f"it cannot be read as CIF: the loop with {wanted[0][:60]} is cut short or "
                    "damaged. Give each row one value for each tag."
                )
    return blocks
