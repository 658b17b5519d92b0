"""The rules of reading that have changed since the first release.

A manifest lists in `dataset.read.revised` those that made a difference to its data. Where it lists none, the files
that it locked are read as they were then, so that it verifies and replays for ever.
"""

from dataclasses import dataclass, field
from enum import StrEnum, auto


class Rule(StrEnum):
    PART_FOLDERS = auto()
    """In folders that are named by part, `folder` does not start with the part's own folder."""
    HIDDEN_SHARDS = auto()
    """A Parquet file whose name starts with an underscore is no shard."""
    FOOTER_ROWS = auto()
    """A Parquet file has the rows of its row groups, even if its footer counts none."""
    RANGE_INDEX = auto()
    """A named index that pandas saved as a range is a column."""
    WIDE_TIMES = auto()
    """An INT96 time outside the years 1678 to 2261 keeps its value."""
    MEDIA = auto()
    """A Hugging Face image or audio value that only names a file holds that file's bytes."""
    DESCRIPTIONS = auto()
    """In a folder of files, one that describes the dataset is dropped, and a cache is no row."""
    REFUSALS = auto()
    """What only looks like a dataset is refused. No manifest can list this."""


@dataclass
class Revisions:
    withheld: set[str] = field(default_factory=set)
    """The rules that must not be applied."""
    applied: set[str] = field(default_factory=set)
    declined: set[str] = field(default_factory=set)

    def apply(self, rule: Rule) -> bool:
        """Whether to follow a rule. Call it only where the rule makes a difference."""
        (self.declined if rule in self.withheld else self.applied).add(rule)
        return rule not in self.withheld
