"""A file's content as bytes and as text, and naming the file in errors."""

import bz2
import gzip
import io
import json
import lzma
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .._tables.table import Table

_DECOMPRESSORS = {
    rb"\x1f\x8b": gzip.decompress,
    rb"BZh\d1AY": lambda content: bz2.BZ2File(io.BytesIO(content)).read(),
    rb"\xfd7zXZ": lzma.decompress,
}
_DAMAGE = (
    EOFError,
    OverflowError,  # SciPy, on a size or an index that is too long
    RuntimeError,  # zipfile, on a password, or a version or method that it lacks
    lzma.LZMAError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class File:
    """A path, with the user's options for reading it; None means to infer one."""

    path: Path
    sep: str | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    sheet: str | int | None = None
    node_header: bool | None = None
    nodes: Any = None

    @property
    def suffix(self) -> str:
        """The extension that is left without that of a compression."""
        name = re.sub(r"\.(gz|bz2|xz|zip)$", "", self.path.name.lower())
        return Path(name).suffix

    def sibling(self, suffix: str) -> Path:
        """Return the path with another suffix, and the same compression."""
        last_suffix = f"(?i)(.*){re.escape(self.suffix)}"
        return self.path.with_name(re.sub(last_suffix, rf"\1{suffix}", self.path.name))

    def table(self, columns: dict, place: Callable[[int], str]) -> Table:
        """Return columns of this file's cells, to be parsed as the user said."""
        return Table(columns, place, True, self.decimal, self.dayfirst)

    @cached_property
    def start(self) -> bytes:
        """The first bytes as they are on disk; none for a folder."""
        if self.path.is_dir():
            return b""
        with self.path.open("rb") as stream:
            return stream.read(16)

    @cached_property
    def members(self) -> list[str]:
        """The files inside, if this is a zip."""
        if not self.start.startswith(b"PK\x03\x04"):
            return []
        with zipfile.ZipFile(self.path) as archive:
            names = archive.namelist()
        return [name for name in names if not re.search("/$|^__MACOSX", name)]

    @cached_property
    def content(self) -> bytes:
        """The bytes, after undoing gzip, bzip2, xz or a zip of one file."""
        content = self.path.read_bytes()
        if len(self.members) == 1:
            content = zipfile.ZipFile(io.BytesIO(content)).read(self.members[0])
        for magic, decompress in _DECOMPRESSORS.items():
            if re.match(magic, content):
                content = decompress(content)
        if not content:
            raise ValueError("The file is empty.")
        return content

    def text(self) -> str:
        """Decode the content, by default as UTF-8 or as its byte-order mark says."""
        encoding = self.encoding or json.detect_encoding(self.content)
        try:
            text = io.TextIOWrapper(io.BytesIO(self.content), encoding).read()
        except LookupError as error:
            raise ValueError(f'{encoding=} is unknown; try "cp1252".') from error
        except UnicodeDecodeError as error:
            line = 1 + error.object.count(b"\n", 0, error.start)
            raise ValueError(
                f"The text in line {line} is not valid {error.encoding.upper()}. If "
                'the file is not corrupt, name another, such as encoding="cp1252".'
            ) from error
        if (at := text.find("\0")) >= 0:  # parsers silently cut a cell short at it
            line = 1 + text.count("\n", 0, at)
            raise ValueError(
                f"Found a NUL character in line {line}. The file is "
                'corrupt or binary, or needs an encoding such as encoding="utf-16-le".'
            )
        return text.replace("\ufeff", "")  # files that were joined hold several marks


@contextmanager
def prefix_errors_with_path(path: Path) -> Iterator[None]:
    """Turn what goes wrong while reading `path` into a ValueError that names it."""
    try:
        yield
    except (ValueError, OSError, *_DAMAGE) as error:
        if getattr(error, "filename", None) is not None:
            raise  # it names its file already
        cause = error if isinstance(error, ValueError) else damaged(error)
        named = ValueError(f"{path}: {cause}")
        vars(named)["filename"] = path
        raise named from error


def damaged(cause: object) -> ValueError:
    """Return the error for a file that breaks its own format."""
    return ValueError(f"The file is truncated or corrupt ({cause}). Get a fresh copy.")
