"""Generate data, search it for near-duplicates with splitlock and each peer, and print the ratios as Markdown.

python benchmarks/similar.py [SUITE...] [--scale 0.1]

Suites: text, images, vectors, scale. All by default. Each job is a whole process that reads a train and a test part
and writes every similar pair between them as CSV. Ours is `splitlock audit train=... test=... --pairs`, with all its
other checks. The peers are rensa, datasketch, imagehash and faiss-cpu: each indexes train and looks up test. Like
run.py, this file imports nothing heavy until it runs as a job.
"""

import argparse
import csv
import os
import re
import shlex
import unicodedata
from pathlib import Path

from run import HERE, RATIOS, compare, measure, spelled

JOBS = {}
COPIES = 0.05
"""The share of the rows that are changed copies of others."""
PARTS = ("train", "test")


def job(function):
    JOBS[function.__name__] = function
    return function


def command(name, *arguments):
    return shlex.join(["python", str(HERE / "similar.py"), "--job", name, *map(str, arguments)])


def in_parts(rows):
    """Every fifth row is held out."""
    return {"train": [row for row in range(rows) if row % 5], "test": list(range(0, rows, 5))}


@job
def make_texts(path, rows, words):
    """Sentences whose words follow Zipf's law, so that unrelated texts share their commonest words."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, rows, words = np.random.default_rng(0), int(rows), int(words)
    letters = list("eeeeeetttttaaaaooooiiiinnnnssshhhrrrddllcumwfgypbvk")
    vocabulary = np.array(
        ["".join(rng.choice(letters, 2 + rng.poisson(np.log10(rank + 1)))) for rank in range(50_000)], object
    )
    shares = np.cumsum(1 / np.arange(3, len(vocabulary) + 3))
    texts = []
    for length in rng.integers(words // 2, words * 3 // 2 + 1, rows):
        chosen = vocabulary[np.searchsorted(shares, rng.random(length) * shares[-1])]
        if texts and rng.random() < COPIES:
            copied = texts[rng.integers(len(texts))].split()
            for word in chosen[: 1 + rng.integers(1 + words // 12)]:
                copied[rng.integers(len(copied))] = word
            chosen = copied
        texts.append(" ".join(chosen).capitalize() + "?")
    Path(path).mkdir()
    for part, held in in_parts(rows).items():
        pq.write_table(pa.table({"text": texts}).take(held), f"{path}/{part}.parquet")


@job
def make_images(path, rows):
    """JPEG files of 640 x 480 pixels, with detail at every scale as photographs have."""
    import numpy as np
    from PIL import Image

    rng = np.random.default_rng(0)
    for part in PARTS:
        Path(path, part).mkdir(parents=True)
    image = None
    for row in range(int(rows)):
        if image is not None and rng.random() < COPIES:
            image = image.resize((320, 240))
        else:
            image = Image.new("RGB", (4, 3), "grey")
            for step, width in enumerate((8, 20, 40, 160, 640)):
                noise = Image.fromarray(rng.integers(0, 256, (width * 3 // 4, width, 3), np.uint8))
                image = Image.blend(image.resize(noise.size, Image.Resampling.BICUBIC), noise, 0.6**step)
        image.save(f"{path}/{'train' if row % 5 else 'test'}/{row:07}.jpg", quality=75)


@job
def make_vectors(path, rows):
    import numpy as np

    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((int(rows), 384), np.float32)
    copies = np.flatnonzero(rng.random(len(vectors)) < COPIES)
    vectors[copies] = 0.2 * vectors[copies] + vectors[rng.integers(len(vectors), size=len(copies))]
    Path(path).mkdir()
    for part, held in in_parts(len(vectors)).items():
        np.save(f"{path}/{part}.npy", vectors[held])
        Path(path, f"{part}.csv").write_text("".join(f"{row}\n" for row in ["id", *held]))


def audit(path, suffix):
    """Our job. Vectors lie beside the tables that they are of."""
    parts = [f"{part}={path}/{part}{suffix}" for part in PARTS]
    vectors = [f"--embeddings={part}={path}/{part}.npy" for part in PARTS if suffix == ".csv"]
    return shlex.join(["splitlock", "audit", *parts, *vectors, "--pairs", "splitlock.csv"])


def write_pairs(pairs, output):
    with Path(output).open("w", newline="") as file:
        csv.writer(file).writerows([("row", "other_row"), *pairs])


def read_pairs(path):
    with Path(path).open(newline="") as file:
        return {(pair["row"], pair["other_row"]) for pair in csv.DictReader(file)}


def read_texts(path):
    import pyarrow.parquet as pq

    return [pq.ParquetFile(f"{path}/{part}.parquet").read()["text"].to_pylist() for part in PARTS]


def grams(text):
    text = re.sub(r"[\W_]+", " ", f" {unicodedata.normalize('NFKC', text).lower()} ")
    return {text[start : start + 5] for start in range(len(text) - 4)} or {text}


@job
def rensa(path, output):
    from rensa import RMinHash, RMinHashLSH

    def signature(own):
        found = RMinHash(num_perm=128, seed=0)
        found.update(list(own))
        return found

    train, test = read_texts(path)
    index, pairs = RMinHashLSH(threshold=0.8, num_perm=128, num_bands=32), []
    for row, text in enumerate(train):
        index.insert(row, signature(grams(text)))
    for row, own in enumerate(map(grams, test)):
        for other_row in index.query(signature(own)):
            other = grams(train[other_row])
            shared = len(own & other)
            if 5 * shared >= 4 * (len(own) + len(other) - shared):
                pairs.append((row, other_row))
    write_pairs(pairs, output)


@job
def datasketch(path, output):
    from datasketch import MinHash, MinHashLSH

    train, test = (
        MinHash.generator(([gram.encode() for gram in grams(text)] for text in texts), num_perm=128)
        for texts in read_texts(path)
    )
    index = MinHashLSH(threshold=0.8, num_perm=128)
    for row, signature in enumerate(train):
        index.insert(row, signature)
    write_pairs(((row, other) for row, signature in enumerate(test) for other in index.query(signature)), output)


@job
def imagehash(path, output):
    import numpy as np
    from imagehash import phash
    from PIL import Image

    train, test = (
        np.array([int(str(phash(Image.open(file))), 16) for file in sorted(Path(path, part).iterdir())], np.uint64)
        for part in PARTS
    )
    close = (np.flatnonzero(np.bitwise_count(train ^ own) <= 8) for own in test)
    write_pairs(((row, other) for row, found in enumerate(close) for other in found), output)


@job
def faiss(path, output):
    import numpy as np
    from faiss import IndexFlatIP, normalize_L2

    train, test = (np.load(f"{path}/{part}.npy") for part in PARTS)
    normalize_L2(train)
    normalize_L2(test)
    index = IndexFlatIP(train.shape[1])
    index.add(train)
    limits, _, found = index.range_search(test, 0.95)
    write_pairs(zip(np.repeat(np.arange(len(test)), np.diff(limits).astype(int)), found, strict=True), output)


def data(kind, *sizes):
    path = Path("-".join(["parts", kind, *map(str, sizes)]))
    if not path.exists():
        measure(command(f"make_{kind}", path, *sizes))
    return path


def side_by_side(title, path, suffix, peers, runs):
    """Time each job, and then say how many of its pairs splitlock also found, so that speed is not bought by misses."""
    peer_jobs = [(label, command(name, path, f"{name}.csv"), target) for name, label, target in peers]
    compare(title, audit(path, suffix), peer_jobs, runs)
    ours, lines = read_pairs("splitlock.csv"), []
    for name, label, _ in peers:
        theirs = read_pairs(f"{name}.csv")
        lines.append(f"| {title} | {len(ours):,} | {label} | {len(theirs):,} | {len(ours & theirs):,} |")
    return lines


def ratios(suites, scaled, runs):
    print(RATIOS)
    counts = []
    if "text" in suites:
        peers = [("rensa", "rensa, with an exact check", "4x"), ("datasketch", "datasketch", "20x")]
        for rows, words, title in ((scaled(200_000), 12, "short texts"), (scaled(20_000), 360, "texts of 2 kB")):
            path = data("texts", rows, words)
            counts += side_by_side(f"audit, {rows:,} {title}", path, ".parquet", peers, runs)
    if "images" in suites:
        rows, peers = scaled(10_000), [("imagehash", "imagehash", "2.5x")]
        counts += side_by_side(f"audit, {rows:,} JPEG files", data("images", rows), "", peers, runs)
    if "vectors" in suites:
        rows, peers = scaled(100_000), [("faiss", "faiss, flat index", "1x")]
        path = data("vectors", rows)
        counts += side_by_side(f"audit, {rows:,} vectors of 384", path, ".csv", peers, runs)
    print("\n| Job | Pairs found | Against | Its pairs | In both |\n|---|--:|---|--:|--:|", *counts, sep="\n")


def growth(scaled, runs):
    print(f"\n| audit, short texts | Time | Times that of {scaled(200_000):,} | Target |\n|---|--:|--:|---|")
    first = None
    for rows, target in ((scaled(200_000), ""), (scaled(2_000_000), "12, under 2 GB")):
        search = audit(data("texts", rows, 12), ".parquet")
        result = min(measure(search) for _ in range(runs))
        first = first or result
        print(f"| {rows:,} rows | {spelled(result)} | {result[0] / first[0]:.1f} | {target} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--folder", type=Path, default=HERE / "data", help="where generated data is kept")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows in every job")
    parser.add_argument("--runs", type=int, default=2, help="how often each job runs; the best time counts")
    parser.add_argument("--job", nargs="+", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.job:
        JOBS[asked.job[0]](*asked.job[1:])
        return
    known = {"text", "images", "vectors", "scale"}
    suites = set(asked.suites) or known
    if suites - known:
        parser.error(f"the suites are {', '.join(sorted(known))}")
    asked.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(asked.folder)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    def scaled(rows):
        return max(1, round(rows * asked.scale))

    if suites - {"scale"}:
        ratios(suites, scaled, asked.runs)
    if "scale" in suites:
        growth(scaled, asked.runs)


if __name__ == "__main__":
    main()
