"""What a manifest records of how its data was read."""

from splitlock.dataset.dataset import Dataset
from splitlock.manifest.text import Json


def read_record(dataset: Dataset) -> Json:
    """The `dataset.read` of a new manifest. Rows whose files could not be read are never locked."""
    dataset.check_files_are_readable()
    options, source = dataset.options, dataset.source
    found = {"format": dataset.readers[0].name} if len(set(dataset.readers)) == 1 else {}
    # A recorded separator is used for every file.
    found |= {"sep": dataset.sep} if dataset.sep and len(dataset.separators) == 1 else {}
    settled = {
        "files": [file.path for file in dataset.file_columns] if options.files else None,
        "root": source.portable_root(options),
        "revised": sorted(map(str, source.revisions.applied)) or None,
    }
    return {name: value for name, value in {**found, **options.recorded(), **settled}.items() if value is not None}
