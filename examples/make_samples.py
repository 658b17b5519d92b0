"""Write the small made-up datasets of docs/recipes.md into samples/. The pictures and scans are placeholders."""

import json
from pathlib import Path


def write(name, text):
    path = Path("samples", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


labels = ["file,species,camera"]
for number in range(60):
    write(f"birds/photos/{number:03}.jpg", f"photo {number}")
    labels.append(f"photos/{number:03}.jpg,{['finch', 'wren', 'wren'][number % 3]},C{number // 3:02}")
write("birds/labels.csv", "\n".join(labels) + "\n")

names = ["car", "bus", "bike"]
images, boxes = [], []
for number in range(80):
    stem = f"video{number // 4:02}_{number % 4}"
    kinds = [0] + [1] * (number % 2) + [2] * (number % 8 == 0)
    write(f"yolo/images/all/{stem}.jpg", f"frame {number}")
    write(f"yolo/labels/all/{stem}.txt", "".join(f"{kind} 0.5 0.5 0.25 0.25\n" for kind in kinds))
    write(f"coco/images/{stem}.jpg", f"frame {number}")
    images.append({"id": number, "file_name": f"{stem}.jpg", "width": 64, "height": 64})
    boxes += [{"image_id": number, "category_id": kind, "bbox": [24, 24, 16, 16]} for kind in kinds]
write("yolo/data.yaml", f"train: images/all\nnames: [{', '.join(names)}]\n")
coco = {
    "images": images,
    "annotations": [{"id": number, **box} for number, box in enumerate(boxes, 1)],
    "categories": [{"id": kind, "name": name} for kind, name in enumerate(names)],
}
write("coco/annotations.json", json.dumps(coco))

cases = ["case,patient,series,mask"]
for number in range(30):
    case = f"case_{number:03}"
    for piece in range(3):
        write(f"clinic/dicom/{case}/{piece}.dcm", f"slice {piece} of {case}")
    write(f"clinic/masks/{case}.nii.gz", f"mask of {case}")
    cases.append(f"{case},P{number // 2:02},dicom/{case},masks/{case}.nii.gz")
write("clinic/cases.csv", "\n".join(cases) + "\n")

chats = []
for number in range(100):
    call = {"type": "function", "function": {"name": "weather", "arguments": {"day": number}}}
    messages = [
        {"role": "user", "content": f"Will it rain on day {number}?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
    ]
    meta = {"user": f"u{number // 4}", "source": "app" if number // 4 % 5 == 0 else "web"}
    chats.append(json.dumps({"messages": messages, "meta": meta}))
write("chats.jsonl", "\n".join(chats) + "\n")
