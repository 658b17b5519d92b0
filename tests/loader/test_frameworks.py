import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from support import ROOT, content, write

import splitlock

pytestmark = pytest.mark.heavy


def test_pytorch_tensors_and_datasets(visits):
    import torch

    manifest, rows = splitlock.create(visits, "holdout"), torch.arange(600)
    assert manifest.take(rows, "test").tolist() == manifest.test.tolist()
    subset = manifest.take(torch.utils.data.TensorDataset(rows), "test")
    assert isinstance(subset, torch.utils.data.Subset)
    assert next(iter(torch.utils.data.DataLoader(subset, batch_size=999)))[0].tolist() == manifest.test.tolist()
    assert manifest.take(rows.to_sparse(), "test").to_dense().tolist() == manifest.test.tolist()
    assert content(rows[:99].bfloat16())["digest"] == content(rows[:99])["digest"]
    assert content(rows) == content(rows.numpy())


def test_a_pytorch_image_folder_is_matched_by_path(images):
    import torch

    class Pictures(torch.utils.data.Dataset):
        samples = tuple((str(path), 0) for path in sorted(images.resolve().glob("*/*"), reverse=True))

        def __getitem__(self, place):
            return self.samples[place][0]

    manifest = splitlock.create(images, "holdout")
    assert list(manifest.take(Pictures(), "test")) == list(map(str, manifest.paths("test")))


def test_hugging_face_datasets_in_memory_and_on_disk(frame):
    import datasets

    dataset = datasets.Dataset.from_pandas(frame)
    dataset.save_to_disk("saved", num_shards=3)
    datasets.load_from_disk("saved").map(lambda row: {"extra": 1})
    assert content("saved") == content(dataset) == content(frame)
    assert content(dataset.select(range(599, -1, -1))) == content(frame[::-1])
    manifest = splitlock.create(frame, "holdout")
    taken = manifest.take(dataset.class_encode_column("label"), "test")
    assert (type(taken), list(taken["id"])) == (datasets.Dataset, frame["id"][manifest.test].tolist())
    assert list(manifest.take(dataset["age"], "test")) == frame["age"][manifest.test].tolist()
    with pytest.raises(splitlock.VerificationError, match="sorted or shuffled"):
        manifest.take(dataset.shuffle(seed=0), "test")
    datasets.DatasetDict(train=dataset, test=dataset).save_to_disk("both")
    with pytest.raises(splitlock.DataError, match="several datasets"):
        content("both")


def test_the_pytorch_example_learns():
    said = subprocess.check_output([sys.executable, ROOT / "examples/train_torch.py"], text=True)
    assert float(said.split("test accuracy ")[1].split()[0]) > 0.75


@pytest.fixture
def pictures():
    """Real images in class folders, whose order in a listing is not the locked one."""
    from PIL import Image

    for number in range(30):
        path = Path(f"pictures/{('b', 'b-x', 'a')[number % 3]}/{number}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2), number).save(path)
    return Path("pictures")


def shades(images):
    return [image.convert("L").getpixel((0, 0)) for image in images]


def test_torchvision_s_image_folder_is_matched_by_path_also_inside_other_datasets(pictures):
    from torch.utils.data import ConcatDataset, Subset
    from torchvision.datasets import ImageFolder

    manifest, folder = splitlock.create(pictures, "holdout"), ImageFolder(pictures)
    halves = [
        ImageFolder(pictures, is_valid_file=lambda path, odd=odd: int(Path(path).stem) % 2 == odd) for odd in (1, 0)
    ]
    pieces = ConcatDataset([Subset(folder, range(9, 30)), Subset(folder, range(9))])
    for dataset in (folder, Subset(folder, range(29, -1, -1)), ConcatDataset(halves), pieces):
        taken = manifest.take(dataset, "test")
        assert shades(image for image, _ in taken) == [int(path.stem) for path in manifest.paths("test")]
    with pytest.raises(splitlock.VerificationError):
        manifest.take(folder.targets, "test")


def test_a_hugging_face_image_folder_with_metadata_is_matched_by_path(pictures):
    import datasets

    listed = sorted(pictures.glob("*/*"), key=lambda path: int(path.stem))
    write(pictures / "metadata.csv", "file_name,n\n" + "".join(f"{p.parent.name}/{p.name},{p.stem}\n" for p in listed))
    manifest = splitlock.create(pictures, "holdout", glob="**/*.png")
    loaded = datasets.load_dataset("imagefolder", data_dir=str(pictures), cache_dir="hf")
    numbers = [int(path.stem) for path in manifest.paths("test")]
    taken = manifest.take(loaded.shuffle(seed=0), "test")
    assert isinstance(taken, datasets.DatasetDict)
    assert shades(taken["train"]["image"]) == list(taken["train"]["n"]) == numbers


def test_a_dataset_dict_is_checked_or_taken_by_key(visits, frame):
    import datasets

    shuffled = datasets.DatasetDict(all=datasets.Dataset.from_pandas(frame).shuffle(seed=0))
    with pytest.raises(splitlock.VerificationError, match="sorted or shuffled"):
        splitlock.create(visits, "holdout").take(shuffled, "test")
    manifest = splitlock.create(visits, "holdout", key="id")
    tokenised = shuffled.map(lambda row: {"tokens": list(row["patient"].encode())}).with_format("torch")
    assert list(manifest.take(tokenised, "test")["all"]["id"]) == frame["id"][manifest.test].tolist()


def test_sorted_tensors_are_refused(visits, frame):
    import torch

    manifest = splitlock.create(visits, "holdout")
    X = torch.tensor(frame[["marker_a", "marker_b"]].to_numpy(), dtype=torch.float32, requires_grad=True)
    X = (X - X.mean(0)) / X.std(0)
    for wrap in (lambda X: X, torch.utils.data.TensorDataset):
        with warnings.catch_warnings(action="error"):
            assert len(manifest.take(wrap(X), "test")) == 150
        with pytest.raises(splitlock.VerificationError, match="sorted or shuffled"):
            manifest.take(wrap(X[X[:, 0].argsort()]), "test")


@pytest.mark.parametrize("target", [lambda frame: frame["marker_b"], lambda frame: frame["label"] == "ill"])
def test_lightgbm_which_passes_only_y_is_checked(visits, frame, target):
    import lightgbm

    cv = splitlock.create(visits, "kfold", group="patient").cv

    def scores(frame, folds):
        data = lightgbm.Dataset(frame[["age", "marker_a"]], target(frame))
        return lightgbm.cv({"verbose": -1, "num_threads": 1}, data, 3, folds=folds, stratified=False)

    with warnings.catch_warnings(action="error", category=splitlock.SplitlockWarning):
        assert scores(frame, cv) == scores(frame, list(cv.split(frame)))
    with pytest.raises(splitlock.VerificationError, match="sorted or shuffled"):
        scores(frame.sort_values("age"), cv)


def test_mypy_sees_that_take_returns_the_type_that_it_was_given():
    from mypy import api

    program = """
from typing import assert_type
import numpy as np, polars as pl, splitlock
def use(m: splitlock.Manifest, frame: pl.DataFrame, X: np.typing.NDArray[np.float32], names: list[str]) -> None:
    assert_type(m.take(frame, "train", by="id"), pl.DataFrame)
    assert_type(m.splits[0].take(X, "train"), np.typing.NDArray[np.float32])
    assert_type(m.cv.take(names), list[str])
    m.take(names, "train").upper()
"""
    said = api.run(["--follow-imports=silent", str(write("use.py", program))])[0]
    assert said.count("error:") == 1, said
    assert '"list[str]" has no attribute "upper"' in said
