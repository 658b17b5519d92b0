"""Finding near-duplicates.

`text`, `images` and `vectors` each search one kind of data, and all return `Matches`. `contents` is the way in from a
dataset: it finds what the rows hold, and its searches answer in rows.
"""
