"""The options of update. They stand apart so that the CLI starts without a table engine."""

from typing import Annotated, Any

from splitlock.options import Options, Role, Texts, option


class UpdateOptions(Options):
    changed: Annotated[
        Texts, option("COL", "A column that was edited, renamed or removed on purpose. Repeatable.")
    ] = ()
    new_to: Annotated[str | None, option("PART", "Where new rows go, unless their group already has a side.")] = None
    key: Annotated[
        str | None, Role.KEY, option("COL", "Identify rows by this column from now on; A+B for several.")
    ] = None
    track_rows: Annotated[
        bool, option("", "Keep the ledger beside the manifest from now on. It can confirm a guessed key.")
    ] = False
    forget_removed: Annotated[bool, option("", "Keep no trace of the removed rows, as an erasure demands.")] = False
    parent: Annotated[
        Any, option("MANIFEST", "The manifest that this one was carved from, if it is not beside it.")
    ] = None
    in_place: Annotated[bool, option("", "Your word that rows were edited where they stand, and none moved.")] = False
    no_edits: Annotated[bool, option("", "Your word that no new row is an edited, renumbered or forgotten one.")] = (
        False
    )
    trust_key: Annotated[bool, option("", "Your word that each key still stands for the same row.")] = False
    dry_run: Annotated[bool, option("", "Say what would change, and write nothing.")] = False
