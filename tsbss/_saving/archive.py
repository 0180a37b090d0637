"""The file: a zip of one JSON manifest and of arrays in NumPy's format, without pickle."""

import json
import math
import os
import zipfile
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from tsbss import __version__
from tsbss._core.atomic import replacing
from tsbss._core.errors import require_memory
from tsbss._core.saving import Saveable
from tsbss._numerics.arrays import Array
from tsbss._saving import table
from tsbss._saving.coding import Encoder, UnknownName, decode
from tsbss._saving.values import Unstorable

_FORMAT = "tsbss result"
_MANIFEST = "tsbss.json"
_PIECE = 2**18  # bytes, which stay in the cache between their checksum and their writing


def save(result: Saveable, path: str | os.PathLike[str]) -> None:
    encoder = Encoder()
    try:
        tree = encoder.encode(result)
    except Unstorable as thing:
        raise TypeError(
            f"Cannot save this {type(result).__name__}: a file cannot hold {thing}. Label the data "
            "with text, numbers, dates or tuples of them, or use pickle."
        ) from None
    manifest = {"format": _FORMAT, "version": table.VERSION, "tsbss": __version__, "result": tree}
    with replacing(_checked(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_member(_MANIFEST), json.dumps(manifest, allow_nan=False))
        for number, array in enumerate(encoder.arrays):
            _write_array(archive, number, array)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a result that `result.save(path)` wrote, in this release or any earlier one.

    It answers every question as the original does, except those that need a function of your own,
    which no file holds. The file holds no code, and nothing in it is unpickled.

    Parameters
    ----------
    path : str or path

    Examples
    --------
    >>> import tempfile
    >>> import tsbss
    >>> fit = tsbss.sobi(tsbss.datasets.us_macro(), lags=4)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit.save(f"{folder}/macro.tsbss")
    ...     again = tsbss.load(f"{folder}/macro.tsbss")
    >>> again.sources.equals(fit.sources), str(again.summary()) == str(fit.summary())
    (True, True)
    """
    with _checked(path).open("rb") as file:
        try:
            return _read(file)
        except _Refusal as reason:
            raise ValueError(f"Cannot load {path}: {reason}") from None
        except MemoryError:
            raise
        except Exception as error:  # damage can show as any error of any of the readers
            raise ValueError(
                f"Cannot load {path}: it is damaged or incomplete ({error}). Copy it again from "
                "where it was saved, or save the result again."
            ) from error


class _Refusal(Exception):
    """The file is sound, but not for this release to read."""


def _checked(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be the name of a file; got {type(path).__name__}.")
    return Path(path).expanduser()


def _read(file: BinaryIO) -> Saveable:
    # The manifest comes first, so its name tells a file that was cut short from a foreign one.
    start = file.read(30 + len(_MANIFEST))
    if not start:
        raise EOFError("it is empty")
    foreign = _Refusal(
        "it is not a result that tsbss saved. For a file of data, use tsbss.read_series."
    )
    ours = start[30:] == _MANIFEST.encode() or (len(start) < 40 and start[:2] == b"PK")
    if not ours and not zipfile.is_zipfile(file):
        raise foreign
    with zipfile.ZipFile(file) as archive:
        if not ours and _MANIFEST not in archive.namelist():
            raise foreign
        growth = sum(member.file_size - member.compress_size for member in archive.infolist())
        require_memory(growth / 8, "unpacking it", "tsbss does not compress its files")
        manifest = json.loads(archive.read(_MANIFEST))
        if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
            raise foreign
        version = manifest["version"]
        newer = f"it was saved by tsbss {manifest['tsbss']}, and this is {__version__}, which"
        if version > table.VERSION:
            raise _Refusal(
                f"{newer} reads the format up to version {table.VERSION}, not {version}. Upgrade."
            )
        try:
            result = decode(manifest["result"], cache(partial(_read_array, archive)), version)
        except UnknownName as name:
            raise _Refusal(f"{newer} knows no {name.args[0]!r}. Upgrade.") from None
    if not isinstance(result, Saveable):
        raise foreign
    return result


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)  # undated, so that the same result gives the same bytes
    member.external_attr = 0o644 << 16
    return member


def _write_array(archive: zipfile.ZipFile, number: int, array: Array) -> None:
    """As `np.save`, which would copy the values on their way into a zip."""
    array = np.asarray(array) if array.flags.forc else np.array(array, order="K")
    if array.dtype.metadata is not None:  # empty after a pickle, and still warned of
        array = array.view(array.dtype.str)
    header = npy.header_data_from_array_1_0(array)
    data = array.ravel("F" if header["fortran_order"] else "C").view(np.uint8).data
    member = _member(f"{number}.npy")
    member.file_size = len(data)  # tells the zip whether it needs 64-bit sizes
    with archive.open(member, "w") as stream:
        npy.write_array_header_1_0(stream, header)
        for start in range(0, len(data), _PIECE):
            stream.write(data[start : start + _PIECE])


def _read_array(archive: zipfile.ZipFile, number: int) -> Array:
    member = archive.getinfo(f"{number}.npy")
    with archive.open(member) as stream:
        npy.read_magic(stream)
        shape, _, dtype = npy.read_array_header_1_0(stream)
        # Before any memory is claimed. Reading to the very end also verifies the checksum.
        if stream.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"{member.filename} is not of the size that it states")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
