"""Arrays inside a zip file, read without unpickling and without trusting headers."""

import math
import struct
import tokenize
import zipfile

import numpy as np

from .._utils.limits import check_memory
from ._files import damaged

_ALIGNMENT = 64
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of name and extra
_ZIP64_EXTRA_SIZE = 20
_PADDING_TAG = 0xD935  # the extra field that zip tools reserve for alignment
_BLOCK_BYTES = 1 << 22


class PickledArrayError(ValueError):
    """An array holds Python objects, which only unpickling could restore."""


def _read_header(
    archive: zipfile.ZipFile, name: str
) -> tuple[tuple, bool, np.dtype, int]:
    """Return a member's shape, order, type and the length of its header."""
    formats = np.lib.format
    with archive.open(name) as member:
        try:
            if formats.read_magic(member) == (1, 0):
                shape, is_fortran, dtype = formats.read_array_header_1_0(member)
            else:
                shape, is_fortran, dtype = formats.read_array_header_2_0(member)
        except (ValueError, SyntaxError, tokenize.TokenError) as error:
            raise damaged(f"{name}: {error}") from error
        start = member.tell()
    if dtype.hasobject:
        raise PickledArrayError(
            f"{name} holds pickled objects, which are never loaded because they can "
            "run code. Save it as an array of numbers or text."
        )
    if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - start:
        raise damaged(f"{name} claims the shape {shape}, which its size does not fit")
    return shape, is_fortran, dtype, start


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Load a `.npy` member."""
    _read_header(archive, name)
    check_memory(
        archive.getinfo(name).file_size,
        f"The array {name}",
        'A graph saved by write_graph can be opened with mmap_mode="r".',
    )
    with archive.open(name) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def map_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Memory-map a `.npy` member, after reading it once to verify its checksum."""
    shape, is_fortran, dtype, start = _read_header(archive, name)
    if not math.prod(shape):
        return read_array(archive, name)
    info = archive.getinfo(name)
    with archive.open(name) as member:
        while member.read(_BLOCK_BYTES):
            pass
    path = str(archive.filename)
    with open(path, "rb") as file:
        file.seek(info.header_offset)
        lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    offset = info.header_offset + _LOCAL_HEADER.size + sum(lengths) + start
    if info.compress_type != zipfile.ZIP_STORED or offset % dtype.alignment:
        raise ValueError(
            "The file was repacked, so it cannot be memory-mapped. Read it without "
            "mmap_mode and save it again with write_graph."
        )
    return np.memmap(path, dtype, "r", offset, shape, "F" if is_fortran else "C")


def write_array(
    archive: zipfile.ZipFile, position: int, name: str, array: np.ndarray
) -> None:
    """Append an uncompressed member at `position`, aligned for memory-mapping."""
    info = zipfile.ZipInfo(name)
    end = position + _LOCAL_HEADER.size + len(name) + _ZIP64_EXTRA_SIZE + 4
    padding = -end % _ALIGNMENT
    info.extra = struct.pack("<HH", _PADDING_TAG, padding) + bytes(padding)
    with archive.open(info, "w", force_zip64=True) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)
