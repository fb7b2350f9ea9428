"""Records as bytes: an npz of small arrays and one JSON tree, with large matrices in blobs. Never a pickle.

In the tree a record, an array or a dictionary is an object with one of the keys `record`, `array`, `blob` or `items`,
so that no user's text can pass for one. Lists of plain values stand as they are.
"""

import io
import json
from functools import cache
from typing import Any

import numpy as np

from app.store.blobs import Blobs
from models.record import Record

FORMAT_VERSION = 1
LARGEST_INLINE_MATRIX = 2**16  # bytes


def pack(record: Record, blobs: Blobs, folder: str) -> bytes:
    arrays: dict[str, Any] = {}
    encoded_arrays: dict[int, dict[str, Any]] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, Record):
            return {"record": type(value).__name__, "fields": [[name, encode(item)] for name, item in value.items()]}
        if isinstance(value, np.ndarray):
            if id(value) not in encoded_arrays:
                encoded_arrays[id(value)] = encode_array(np.ascontiguousarray(value))
            return encoded_arrays[id(value)]
        if isinstance(value, dict):
            return {"items": [[key, encode(item)] for key, item in value.items()]}
        if isinstance(value, list) and value and isinstance(value[0], Record | np.ndarray | dict):
            return [encode(item) for item in value]
        return value

    def encode_array(array: np.ndarray) -> dict[str, Any]:
        if array.ndim > 1 and array.nbytes > LARGEST_INLINE_MATRIX:
            return {"blob": blobs.put(folder, array.data.cast("B")), "dtype": array.dtype.str, "shape": array.shape}
        arrays[name := str(len(arrays))] = array
        return {"array": name}

    tree = np.frombuffer(json.dumps(encode(record)).encode(), np.uint8)
    np.savez(buffer := io.BytesIO(), allow_pickle=False, version=FORMAT_VERSION, tree=tree, **arrays)
    return buffer.getvalue()


def unpack(archive: bytes, blobs: Blobs, folder: str) -> Any:
    arrays = np.load(io.BytesIO(archive), allow_pickle=False)
    if arrays["version"] != FORMAT_VERSION:
        raise ValueError(f"This release cannot read format version {arrays['version']}")

    @cache
    def read_blob(digest: str, dtype: str, *shape: int) -> np.ndarray:
        array = np.empty(shape, dtype)
        blobs.read_into(folder, digest, array.data.cast("B"))
        return array

    def decode(node: dict[str, Any]) -> Any:
        if "record" in node:
            return Record.types[node["record"]](**dict(node["fields"]))
        if "blob" in node:
            return read_blob(node["blob"], node["dtype"], *node["shape"])
        return arrays[node["array"]] if "array" in node else dict(node["items"])

    return json.loads(arrays["tree"].tobytes(), object_hook=decode)
