"""Write visits.csv: 600 made-up clinic visits of 120 patients. No real person is behind any row."""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

rng = random.Random(0)
patients = [(f"P{number:03}", 30 + int(50 * rng.random()), rng.random()) for number in range(120)]
visits = []
for number in range(600):
    patient, age, risk = patients[number if number < 120 else int(120 * rng.random() ** 1.5)]
    marker_a, marker_b = 2 * risk + rng.random(), age / 40 + rng.random()
    label = "ill" if marker_a + 0.5 * marker_b + rng.random() > 3.3 else "well"
    day = date(2024, 1, 1) + timedelta(int(366 * rng.random()))
    visits.append([day.isoformat(), patient, age, round(marker_a, 3), round(marker_b, 3), label])

with Path(__file__).with_name("visits.csv").open("w", encoding="utf-8", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["id", "date", "patient", "age", "marker_a", "marker_b", "label"])
    writer.writerows([f"V{number:04}", *visit] for number, visit in enumerate(sorted(visits)))
