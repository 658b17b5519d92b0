"""Which library an object comes from, told without importing any."""

_KNOWN = {"pandas", "polars", "pyarrow", "datasets", "scipy", "torch", "numpy"}


def framework_of(data: object) -> str | None:
    for base in type(data).__mro__:
        package = base.__module__.partition(".")[0]
        # Users have packages of their own named "datasets".
        if package in _KNOWN and (package != "datasets" or base.__module__.startswith(_HUGGING_FACE)):
            return package
    return None


_HUGGING_FACE = ("datasets.arrow_dataset", "datasets.dataset_dict", "datasets.iterable_dataset")
