"""How one cell writes a number, several labels, a vector or a model's scores. Each function takes any cell."""

import ast
import json
import re
from contextlib import suppress
from datetime import date, time
from json.encoder import encode_basestring_ascii
from typing import Any

import numpy as np

from xnlp_kernels.arrays import Float64
from xnlp_tui.core.labels import label_text
from xnlp_tui.data.table import Number

_NUMPY_SCALAR = re.compile(r"\b(?:np|numpy)\.\w+\(((?:'[^']*'|[^()'])*)\)")  # np.float32(0.5), since NumPy 2
_ARRAY = re.compile(r"(?:array|tensor)\(\s*(\[.*\])[^\]]*\)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"{_QUOTED}|-?\d+(?:\.\d*)?|True|False|true|false")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:[,\s]+|(?=\])))*\]|(?:c?\(|\{{)(?:(?:{_QUOTED})[,\s]*)+[)}}]")
_MARKS = {"0": False, "1": True, "0.0": False, "1.0": True, "0,0": False, "1,0": True, "false": False, "true": True}
_LEVELS = {"very low": 0.1, "low": 0.3, "medium": 0.5, "moderate": 0.5, "high": 0.7, "very high": 0.9}


def as_text(cell: Any) -> str:
    return "" if cell is None else json.dumps(cell) if isinstance(cell, bool) else str(cell)


def as_json(cell: Any) -> str:
    """Numbers stay as they were written, and dates become ISO text."""
    if isinstance(cell, str):
        return str(cell) if isinstance(cell, Number) else encode_basestring_ascii(cell) if cell.strip() else "null"
    if isinstance(cell, dict):
        return "{" + ", ".join(f"{json.dumps(str(key))}: {_inner_json(each)}" for key, each in cell.items()) + "}"
    if isinstance(cell, list | tuple | np.ndarray):
        return "[" + ", ".join(map(_inner_json, cell.tolist() if isinstance(cell, np.ndarray) else cell)) + "]"
    if isinstance(cell, float) and not np.isfinite(cell):
        return "null"
    return json.dumps(cell.isoformat() if isinstance(cell, date | time) else cell, default=str)


def number(cell: Any) -> float | None:
    try:  # spreadsheets write 0,93 in much of the world, and 93% anywhere
        return float(as_text(cell).replace(",", ".").strip().replace(" %", "%").replace("%", "e-2"))
    except ValueError:
        return None


def confidence(cell: Any) -> float | None:
    """An LLM may answer in words."""
    return _LEVELS.get(as_text(cell).strip(" .").lower().replace("_", " ")) or number(cell)


def mark(cell: Any) -> bool | None:
    """A cell of a column of 0 and 1."""
    return _MARKS.get(as_text(cell).strip().lower())


def structure(cell: Any) -> Any:
    """The list or object in a cell, also where JSON or Python wrote it as text. Any other cell stays as it is."""
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{", "(", "c(", "array(")):
        return cell
    written = _unwrapped(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if _LIST.fullmatch(written):  # NumPy writes no commas, and Python would join its strings
            return [_item(item) for item in _ITEM.findall(written)]
        if "{" in written[:3] and ":" in written:
            return json.loads(written) if written.lstrip("[{ \n").startswith('"') else ast.literal_eval(written)
    return cell


def label_list(cell: Any) -> list[str] | None:
    """The labels of a cell that lists them. None for a cell that does not, which may still hold one label."""
    value = structure(cell)
    if isinstance(value, dict):
        if "choices" in value:  # Label Studio
            value = value["choices"]
        elif "label" in value:  # a Hugging Face pipeline
            value = [value["label"]]
        elif all(mark(each) is not None for each in value.values()):  # spaCy
            value = [name for name, each in value.items() if mark(each)]
    if not isinstance(value, list):
        return None
    items = [each["label"] if isinstance(each, dict) and set(each) == {"label", "score"} else each for each in value]
    if any(isinstance(each, list | dict) for each in items):
        return None
    return [as_text(each) if isinstance(each, bool) else label_text(each) for each in items]


def scores(cell: Any) -> dict[str, float] | None:
    """By class: from `{"spam": 0.9}`, or from a Hugging Face pipeline's `{"label": "spam", "score": 0.9}` or list."""
    value = structure(cell)
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict) and {"label", "score"} <= set(value):
        value = [value]
    if isinstance(value, list) and all(isinstance(each, dict) and {"label", "score"} <= set(each) for each in value):
        value = {label_text(each["label"]): each["score"] for each in value}
    if not isinstance(value, dict):
        return None
    found = {label_text(name).strip(): each for name, score in value.items() if (each := number(score)) is not None}
    return found if found and len(found) == len(value) else None


def vector(cell: Any) -> Float64 | None:
    try:
        parts = _unwrapped(cell).strip("[](){} \n").replace(",", " ").split() if isinstance(cell, str) else cell
        return np.array(parts, np.float64).reshape(len(parts)) if len(parts) else None
    except (TypeError, ValueError):
        return None


def _unwrapped(written: str) -> str:
    written = _NUMPY_SCALAR.sub(r"\1", written.strip()) if "(" in written else written.strip()
    return array[1] if (array := _ARRAY.fullmatch(written)) else written


def _item(written: str) -> str:
    if written[0] not in "'\"":
        return written.removesuffix(".")
    if "\\" not in written:
        return written[1:-1]
    return str(json.loads(written) if written[0] == '"' else ast.literal_eval(written))


def _inner_json(value: Any) -> str:
    return json.dumps(value) if type(value) is str else as_json(value)
