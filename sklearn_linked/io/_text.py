"""Splitting delimited text into rows and cells."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

WHITESPACE = " "
# "#python" may be an id; a mark followed by a space or by nothing is not. Text that was
# copied from Markdown keeps its fences.
COMMENT = re.compile(r"\s*[#%]+( |[\s,;]*$)|```\w*\s*$")
SAMPLE_ROWS = 200


class Row(NamedTuple):
    """A record's first line, counted from 1, and its stripped cells."""

    line: int
    cells: list[str]
    is_quoted: bool = False  # its first cell

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width


def lines_of(text: str) -> Iterator[str]:
    """Yield the lines without splitting, and so copying, the whole text."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def split_rows(
    lines: Iterable[str], sep: str, comments: dict[int, str] | None = None
) -> Iterator[Row]:
    """Yield the records that are not blank. Comments go to `comments`, if given."""
    record: list[str] = []

    def feed() -> Iterator[str]:
        # The added line shows up a quote that is left open in the last one.
        for number, line in enumerate(itertools.chain(lines, ["\n"]), 1):
            if comments is not None and not record and COMMENT.match(line):
                comments[number], line = line.strip(), ""
            if sep == WHITESPACE:
                line = line.replace("\t", " ").strip(" ")
            record.append(line)
            yield line

    reader = csv.reader(feed(), delimiter=sep, skipinitialspace=True)
    limit = csv.field_size_limit(2**31 - 1)  # it is global, so it is put back
    try:
        for cells in reader:
            line = reader.line_num - len(record) + 1
            if len(record) > 1:  # a stray quote would swallow the lines below it
                list(csv.reader(record, reader.dialect, strict=True))
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(line, cells, record[0].startswith('"'))
            record.clear()
    except csv.Error as error:
        raise ValueError(
            f"A quote opens in line {reader.line_num - len(record) + 1} and never "
            "closes. The file is truncated, or the quote should be doubled."
        ) from error
    finally:
        csv.field_size_limit(limit)


def mark_top_comments(text: str) -> str:
    """Put a space into top lines such as `#Nodes`, unless ids start with # or % too."""
    top = re.match(r"(?:\s*[#%].*\n)*+", text)[0]  # type: ignore[index]
    below = itertools.islice(lines_of(text), top.count("\n"), None)
    lines = [line.strip() for line in itertools.islice(below, SAMPLE_ROWS)]
    has_marked_ids = any(x[:1] in "#%" and not COMMENT.match(x) for x in lines if x)
    if not top or not any(lines) or has_marked_ids:
        return text
    return re.sub(r"(?m)^([ \t]*[#%]++)(?! )", r"\1 ", top) + text[len(top) :]


def find_separator(text: str) -> str:
    """Return the separator that splits the most lines into equally many cells."""
    # csv.Sniffer gives up below a title, and splits "1 2 0,5" at its decimal comma.
    filled = (x for x in lines_of(text) if x.strip() and not COMMENT.match(x))
    lines = list(itertools.islice(filled, SAMPLE_ROWS))
    if all(
        re.match(r"\d+::|[^\s,;|]+::[^\s,;|]+$", line) for line in lines[1:] or lines
    ):
        return "::"  # MovieLens
    spaced = r"[^\s,;|]+\s+[^\s,;|]+(\s+[-+]?\d+(,\d+)?)+\s*$|\s*\d+ +\d+(\t|\s*$)"
    tabbed = r"[^\d\s] +\S.*\t|\t.*[^\d\s] +\S|\t\t|^\t"
    n_spaced = sum(" " in x and bool(re.match(spaced, x[:200])) for x in lines)
    if n_spaced >= len(lines) / 2 and not any(
        re.search(tabbed, x[:200]) for x in lines
    ):
        return WHITESPACE

    unquoted = re.sub(r'"(?<![^\s,;|]")(?:[^"]|"")*+"', "x", "".join(lines)).split("\n")

    def agreement(sep: str) -> float:
        widths = [line.count(sep) + 1 for line in unquoted if line.strip(sep + " ")]
        counts = Counter(width for width in widths if width > 1)
        if not counts or counts.total() < len(widths) / 2:
            return 0
        return max(counts.values()) / len(widths)

    best = max("\t;|,", key=agreement)
    return best if agreement(best) else WHITESPACE
