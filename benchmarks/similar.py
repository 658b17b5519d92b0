"""Generate data, search it for near-duplicates with splitlock and each peer, and print the ratios as Markdown.

python benchmarks/similar.py [SUITE...] [--scale 0.1]

Suites: text, images, vectors, scale. All by default. Each job is a whole process that reads its input and writes every
similar pair. The peers are rensa, datasketch, imagehash and faiss-cpu. Like run.py, this file imports nothing heavy
until it runs as a job.
"""

import argparse
import os
import re
import shlex
import unicodedata
from array import array
from pathlib import Path

from run import HERE, RATIOS, compare, measure, spelled

JOBS = {}
COPIES = 0.05
"""The share of the rows that are changed copies of others."""


def job(function):
    JOBS[function.__name__] = function
    return function


def command(name, *arguments):
    return shlex.join(["python", str(HERE / "similar.py"), "--job", name, *map(str, arguments)])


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
    pq.write_table(pa.table({"text": texts}), path)


@job
def make_images(path, rows):
    """JPEG files of 640 x 480 pixels, with detail at every scale as photographs have."""
    import numpy as np
    from PIL import Image

    rng = np.random.default_rng(0)
    Path(path).mkdir()
    image = None
    for row in range(int(rows)):
        if image is not None and rng.random() < COPIES:
            image = image.resize((320, 240))
        else:
            image = Image.new("RGB", (4, 3), "grey")
            for step, width in enumerate((8, 20, 40, 160, 640)):
                noise = Image.fromarray(rng.integers(0, 256, (width * 3 // 4, width, 3), np.uint8))
                image = Image.blend(image.resize(noise.size, Image.Resampling.BICUBIC), noise, 0.6**step)
        image.save(f"{path}/{row:07}.jpg", quality=75)


@job
def make_vectors(path, rows):
    import numpy as np

    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((int(rows), 384), np.float32)
    copies = np.flatnonzero(rng.random(len(vectors)) < COPIES)
    vectors[copies] = 0.2 * vectors[copies] + vectors[rng.integers(len(vectors), size=len(copies))]
    np.save(path, vectors)


def write_matches(matches, output):
    import numpy as np

    if not matches.complete:
        raise SystemExit("The search met a bound, so its time says nothing.")
    with Path(output).open("wb") as file:
        for pairs in matches.pairs():
            file.write(np.stack([pairs.left, pairs.right], axis=1).tobytes())


def write_pairs(pairs, output):
    Path(output).write_bytes(array("q", (row for pair in pairs for row in pair)))


def read_texts(path):
    import pyarrow.parquet as pq

    return pq.ParquetFile(path).read()["text"]


def grams(text):
    text = re.sub(r"[\W_]+", " ", f" {unicodedata.normalize('NFKC', text).lower()} ")
    return {text[start : start + 5] for start in range(len(text) - 4)} or {text}


@job
def our_texts(path, output):
    from splitlock.similarity.text import similar_texts

    write_matches(similar_texts(read_texts(path)), output)


@job
def rensa(path, output):
    from rensa import RMinHash, RMinHashLSH

    texts = read_texts(path).to_pylist()
    index, pairs = RMinHashLSH(threshold=0.8, num_perm=128, num_bands=32), []
    for row, text in enumerate(texts):
        own = grams(text)
        signature = RMinHash(num_perm=128, seed=0)
        signature.update(list(own))
        for earlier in index.query(signature):
            other = grams(texts[earlier])
            shared = len(own & other)
            if 5 * shared >= 4 * (len(own) + len(other) - shared):
                pairs.append((earlier, row))
        index.insert(row, signature)
    write_pairs(pairs, output)


@job
def datasketch(path, output):
    from datasketch import MinHash, MinHashLSH

    texts = read_texts(path).to_pylist()
    index, pairs = MinHashLSH(threshold=0.8, num_perm=128), []
    signatures = MinHash.generator(([gram.encode() for gram in grams(text)] for text in texts), num_perm=128)
    for row, signature in enumerate(signatures):
        pairs += [(earlier, row) for earlier in index.query(signature)]
        index.insert(row, signature)
    write_pairs(pairs, output)


@job
def our_images(path, output):
    from splitlock.similarity.images import similar_images

    write_matches(similar_images(sorted(Path(path).iterdir())), output)


@job
def imagehash(path, output):
    import numpy as np
    from imagehash import phash
    from PIL import Image

    hashes = np.array([int(str(phash(Image.open(file))), 16) for file in sorted(Path(path).iterdir())], np.uint64)
    close = (np.flatnonzero(np.bitwise_count(hashes[:row] ^ own) <= 8) for row, own in enumerate(hashes))
    write_pairs(((earlier, row) for row, found in enumerate(close) for earlier in found), output)


@job
def our_vectors(path, output):
    import numpy as np

    from splitlock.similarity.vectors import similar_vectors

    write_matches(similar_vectors(np.load(path)), output)


@job
def faiss(path, output):
    import numpy as np
    from faiss import IndexFlatIP, normalize_L2

    vectors = np.load(path)
    normalize_L2(vectors)
    index = IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    limits, _, found = index.range_search(vectors, 0.95)
    rows = np.repeat(np.arange(len(vectors)), np.diff(limits).astype(int))
    write_pairs(zip(found[found < rows], rows[found < rows], strict=True), output)


def data(kind, suffix, *sizes):
    path = Path("-".join(["similar", kind, *map(str, sizes)]) + suffix)
    if not path.exists():
        measure(command(f"make_{kind}", path, *sizes))
    return path


def side_by_side(title, path, ours, peers, runs):
    """Time each job, and then say how many of its pairs splitlock also found, so that speed is not bought by misses."""
    peer_jobs = [(label, command(name, path, f"{name}.pairs"), target) for name, label, target in peers]
    compare(title, command(ours, path, f"{ours}.pairs"), peer_jobs, runs)
    found = {}
    for name in (ours, *(name for name, _, _ in peers)):
        rows = array("q", Path(f"{name}.pairs").read_bytes())
        found[name] = set(zip(rows[::2], rows[1::2], strict=True))
    return [
        f"| {title} | {len(found[ours]):,} | {label} | {len(found[name]):,} | {len(found[ours] & found[name]):,} |"
        for name, label, _ in peers
    ]


def ratios(suites, scaled, runs):
    print(RATIOS)
    counts = []
    if "text" in suites:
        peers = [("rensa", "rensa, with an exact check", "4x"), ("datasketch", "datasketch", "20x")]
        for rows, words, title in ((scaled(200_000), 12, "short texts"), (scaled(20_000), 360, "texts of 2 kB")):
            path = data("texts", ".parquet", rows, words)
            counts += side_by_side(f"similar, {rows:,} {title}", path, "our_texts", peers, runs)
    if "images" in suites:
        rows, peers = scaled(10_000), [("imagehash", "imagehash", "2.5x")]
        counts += side_by_side(f"similar, {rows:,} JPEG files", data("images", "", rows), "our_images", peers, runs)
    if "vectors" in suites:
        rows, peers = scaled(50_000), [("faiss", "faiss, flat index", "1x")]
        path = data("vectors", ".npy", rows)
        counts += side_by_side(f"similar, {rows:,} vectors of 384", path, "our_vectors", peers, runs)
    print("\n| Job | Pairs found | Against | Its pairs | In both |\n|---|--:|---|--:|--:|", *counts, sep="\n")


def growth(scaled, runs):
    print(f"\n| similar, short texts | Time | Times that of {scaled(200_000):,} | Target |\n|---|--:|--:|---|")
    first = None
    for rows, target in ((scaled(200_000), ""), (scaled(2_000_000), "12, under 2 GB")):
        search = command("our_texts", data("texts", ".parquet", rows, 12), "our_texts.pairs")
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
