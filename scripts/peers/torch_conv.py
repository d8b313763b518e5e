"""Times PyTorch on the network of ballast's conv, for /X and /y of a file.

Its arguments are the file, the epochs and the threads. It gives the quicker memory format's time.
"""

import json
import sys
import time
from typing import Any

import h5py
import torch

nn = torch.nn
BATCH, LEAK, WIDTH, LAST_PIXELS = 64, 1 / 16, 32, 16
TRAINED_SHARE = 1 - 38 / 256  # ballast sets the rest aside, and trains on that share of a batch


def network(shape: tuple[int, int, int], classes: int) -> Any:
    channels, height, width = shape
    layers: list[Any] = []
    while height * width > LAST_PIXELS:
        made = 2 * WIDTH if layers else WIDTH
        # Pooling before the activation gives the same values for less work.
        layers += [nn.Conv2d(channels, made, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True)]
        layers += [nn.LeakyReLU(LEAK, inplace=True)]
        channels, height, width = made, (height + 1) // 2, (width + 1) // 2
    hidden = nn.Linear(channels * height * width, 4 * WIDTH)
    ramp = nn.LeakyReLU(LEAK, inplace=True)
    return nn.Sequential(*layers, nn.Flatten(), hidden, ramp, nn.Linear(4 * WIDTH, classes))


def train(images: Any, labels: Any, epochs: int, layout: Any) -> float:
    model = network(images.shape[1:], int(labels.max()) + 1).to(memory_format=layout)
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.003, fused=True)
    images = images.contiguous(memory_format=layout)
    start = time.perf_counter()
    for _ in range(epochs):
        for rows in torch.randperm(len(images)).split(round(BATCH * TRAINED_SHARE)):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(images[rows]), labels[rows]).backward()
            optimiser.step()
    return time.perf_counter() - start


def main() -> None:
    torch.set_num_threads(int(sys.argv[3]))
    torch.set_flush_denormal(True)
    with h5py.File(sys.argv[1]) as file:
        rows = round(len(file["y"]) * TRAINED_SHARE)
        images, labels = (torch.from_numpy(file[name][:rows]) for name in "Xy")
    images = images.reshape(*images.shape[:3], -1).permute(0, 3, 1, 2).float()
    images, labels = (images - images.mean()) / images.std(), labels.long()
    layouts = [torch.channels_last, torch.contiguous_format]
    trials = [min(train(images[:540], labels[:540], 1, one) for _ in range(2)) for one in layouts]
    quicker = layouts[trials.index(min(trials))]
    print(json.dumps({"seconds": train(images, labels, int(sys.argv[2]), quicker)}))


main()
