"""Which earlier manifest a manifest replaces, when it may have been renamed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from splitlock.errors import ManifestError
from splitlock.git import Revision, from_here
from splitlock.manifest.lineage import ancestors
from splitlock.manifest.side_file import side_suffix
from splitlock.manifest.stored import NotAManifestError, StoredManifest, from_bytes

ByName = Mapping[str, StoredManifest]


def committed(revision: Revision, path: Path, is_named: bool = False) -> StoredManifest | None:
    """A manifest at a revision, with its side file. None for any other file, unless the user has named it."""
    if not is_named and path.suffix.lower() != ".json":
        return None
    try:
        stored = from_bytes(revision.content(path), f"{revision.name}:{path.name}")
    except NotAManifestError:
        if is_named:
            raise
        return None
    digest = stored.document.dataset.tracked
    sides = [file for file in revision.files(path.parent) if file.name.endswith(side_suffix(digest))] if digest else []
    return replace(stored, side_file=revision.content(sides[0]) if sides else None)


def vanished(revision: Revision) -> dict[str, StoredManifest]:
    """The manifests anywhere in the revision whose files are gone."""
    found = {}
    for path in revision.files(revision.root):
        if path.suffix.lower() == ".json" and not path.exists():
            with suppress(ManifestError):
                found[from_here(path)] = committed(revision, path)
    return {name: stored for name, stored in found.items() if stored}


def _likeness(old: StoredManifest, new: StoredManifest) -> tuple[bool, ...]:
    """What two manifests share, with the most telling first. The last two only rank those that share more."""
    one, other = old.document.dataset, new.document.dataset
    files = ({hint.rpartition("/")[2] for hint in record.path} for record in (one, other))
    return (
        old.document.digest in (new.document.digest, *ancestors(new)),
        one.content.digest == other.content.digest,
        bool(set.intersection(*files)),
        one.content.kinds.keys() == other.content.kinds.keys(),
        old.document.strategy == new.document.strategy,
        old.document.strategy.name == new.document.strategy.name,
    )


def paired(
    then: ByName, now: ByName, place: Callable[[str], object], elsewhere: Callable[[], ByName]
) -> list[tuple[str, StoredManifest | None, str]]:
    """Each earlier name and manifest, with its name now. A name is empty for a manifest that is new or gone.

    Manifests in the same `place` are pairs. The others are paired by their data, also with those that were `elsewhere`.
    """
    by_place = {place(name): name for name in then}
    earlier = {name: by_place[place(name)] for name in now if place(name) in by_place}
    candidates = {**elsewhere(), **then} if len(earlier) < len(now) else then
    scores = [
        (_likeness(stored, now[name]), old, name)
        for old, stored in candidates.items()
        if old not in earlier.values()
        for name in now
        if name not in earlier
    ]
    for score, old, name in sorted(scores, reverse=True):
        if any(score[:-2]) and name not in earlier and old not in earlier.values():
            earlier[name] = old
    pairs = [(earlier.get(name, ""), candidates.get(earlier.get(name, "")), name) for name in now]
    return pairs + [(old, stored, "") for old, stored in then.items() if old not in earlier.values()]
