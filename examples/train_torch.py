"""Train on the locked train part, and report on val and test."""

from pathlib import Path

import pandas as pd
import torch
from torch.utils.data import DataLoader, TensorDataset

import splitlock

ROOT = Path(__file__).resolve().parents[1]

m = splitlock.load(ROOT / "manifests/main.json")
visits = pd.read_csv(ROOT / "examples/visits.csv")
features = torch.tensor(visits[["age", "marker_a", "marker_b"]].to_numpy(), dtype=torch.float32)
seen = m.take(features, "train")
dataset = TensorDataset(
    (features - seen.mean(0)) / seen.std(0), torch.tensor((visits["label"] == "ill").to_numpy()).long()
)

torch.manual_seed(0)
model = torch.nn.Linear(3, 2)
optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
for _ in range(10):
    for x, y in DataLoader(m.take(dataset, "train"), batch_size=32, shuffle=True):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimiser.step()

for part in ("val", "test"):
    x, y = m.take(dataset, part)[:]
    print(f"{part} accuracy {(model(x).argmax(1) == y).float().mean():.3f} on {m.digest}")
