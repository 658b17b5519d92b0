"""What a dataset object keeps about its items, such as a list of files.

torchvision, timm, MONAI and users' own classes each use other attribute names, so any attribute with one entry for
each item counts.
"""

from collections.abc import Mapping
from typing import Any

from splitlock.dataset.frameworks import framework_of


def _has_length(values: Any, length: int) -> bool:
    if framework_of(values) in ("numpy", "pandas", "polars", "pyarrow", "torch") and hasattr(values, "shape"):
        return tuple(values.shape[:1]) == (length,)
    is_table = framework_of(values) == "datasets" and hasattr(values, "select") and hasattr(values, "num_rows")
    return (is_table or isinstance(values, list | tuple)) and len(values) == length


def listings_of(dataset: Any, length: int) -> dict[str, Any]:
    """Each attribute that has `length` entries, by the name under which messages show it."""
    attributes = dict(getattr(dataset, "__dict__", {}))
    # `samples` is the usual name of the list of files. It may be a property, and timm keeps it on a reader.
    attributes = {"samples": getattr(dataset, "samples", None), **attributes}
    attributes["reader.samples"] = getattr(attributes.get("reader"), "samples", None)
    if attributes["samples"] is not None:
        attributes.pop("imgs", None)  # This is torchvision's second name for the list that it started with.
    found = {}
    for name, value in attributes.items():
        if _has_length(value, length) and not (name == "tensors" and isinstance(value, tuple)):
            found[f".{name}"] = value
        elif isinstance(value, Mapping | tuple) and len(value) <= 16:
            members = value.items() if isinstance(value, Mapping) else enumerate(value)
            found |= {f".{name}[{key!r}]": member for key, member in members if _has_length(member, length)}
    return found
