"""The files in a folder that describe its samples, and are none."""

import re
from collections.abc import Sequence

from splitlock.dataset.options import ReadOptions
from splitlock.dataset.revisions import Revisions, Rule
from splitlock.dataset.sources.files import File

DESCRIPTION = (
    r"(?:readme|licen[cs]e|citation)(?:(?:\.[^/]*)?\.(?:md|txt|rst|cff))?|[^/]*\.(?:cache|names)|"
    r"(?:data|dataset|config)\.(?:ya?ml|json)|classes\.txt|metadata\.(?:csv|jsonl)|_annotations\.[^/]*"
)
# Deeper down, such a name may belong to one sample, as in case_7/metadata.csv.
_OF_THE_DATASET = re.compile(rf"(?:(?:train|val|valid|validation|test|labels)/)*(?:{DESCRIPTION})", re.IGNORECASE)


def descriptions_among(files: Sequence[File], options: ReadOptions, revisions: Revisions) -> list[File]:
    """A file that the user has selected is a sample, and so is each in a folder that holds nothing else."""
    found = [] if options.glob else [file for file in files if _OF_THE_DATASET.fullmatch(file.name)]
    return found if 0 < len(found) < len(files) and revisions.apply(Rule.DESCRIPTIONS) else []


def is_cache(file: File) -> bool:
    """Training writes such a file, so it cannot be locked."""
    return file.name.lower().endswith(".cache")
