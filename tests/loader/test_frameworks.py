import subprocess
import sys

import pytest
from support import ROOT, content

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
