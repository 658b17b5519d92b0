"""Finding near-duplicates. `text`, `images` and `vectors` each search one kind of data, and all return `Matches`."""
