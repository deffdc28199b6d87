"""Trains the outlining network: one per fold, for honest figures, and one on everybody, to ship."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from training import examples, lidc
from viewer.lungs.nodules.framing import CHANNELS

BATCH = 32


def _block(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Outliner(nn.Module):
    """A small U-Net. It gives each pixel's log-odds of being nodule, and its judgements (see `Look`)."""

    def __init__(self, widths: tuple[int, ...] = (16, 32, 48, 64)) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_block(inputs, width, 2 if level else 1), _block(width, width))
            for level, (inputs, width) in enumerate(zip((CHANNELS, *widths), widths, strict=False))
        )
        self.narrow = nn.ModuleList(_block(widths[k + 1], widths[k], size=1) for k in (2, 1, 0))
        self.up = nn.ModuleList(_block(widths[k], widths[k]) for k in (2, 1, 0))
        self.outline = nn.Conv2d(widths[0], 1, 1)
        self.judge = nn.Sequential(
            nn.Dropout(0.15), nn.Linear(sum(widths) + 1, 64), nn.ReLU(), nn.Linear(64, 5)
        )

    def forward(self, channels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        levels = [channels]
        for block in self.down:
            levels.append(block(levels[-1]))
        decoded = [levels.pop()]
        for narrow, block in zip(self.narrow, self.up, strict=True):
            decoded.append(
                block(functional.interpolate(narrow(decoded[-1]), scale_factor=2.0) + levels.pop())
            )
        logits = self.outline(decoded[-1]).float()
        # It judges at what was outlined, however loose the rectangle.
        weights = logits.detach().sigmoid() * channels[:, 2:3] + 1e-4 * channels[:, 3:4]
        area = weights.sum((2, 3), keepdim=True)
        weights, log_area = weights / area, (area[:, 0, 0] + 1).log() + channels[:, 4, 0, :1] - 4
        pooled = [
            (layer * functional.avg_pool2d(weights, scale) * scale**2).sum((2, 3))
            for layer, scale in zip(decoded, (8, 4, 2, 1), strict=True)
        ]
        presence, density, suspicion = (
            self.judge(torch.cat([*pooled, log_area], 1)).float().split([1, 3, 1], 1)
        )
        return logits[:, 0], torch.cat([presence, density.log_softmax(1), suspicion], 1)


def batches(nodules: list, candidates: list, random: np.random.Generator) -> Iterator[list[torch.Tensor]]:
    true = [roi for roi in candidates if roi.row.cells["label"] == "nodule"]
    false = [roi for roi in candidates if roi.row.cells["label"] != "nodule"]
    sources = [
        (examples.outlined, nodules),
        (examples.beside, nodules),
        (examples.candidate, true),
        (examples.candidate, false),
    ]
    by_side = defaultdict(list)
    while True:
        make, rows = sources[random.choice(4, p=(0.5, 0.13, 0.1, 0.27))]
        if example := make(rows[random.integers(len(rows))], random):
            side = len(example.target)
            by_side[side].append(example)
            if len(by_side[side]) == BATCH:
                yield [
                    torch.from_numpy(np.array(part, np.float32))
                    for part in zip(*by_side.pop(side), strict=True)
                ]


def loss_of(logits, heads, target, is_nodule, density, malignancy) -> torch.Tensor:
    loss = 0.7 * functional.binary_cross_entropy_with_logits(heads[:, 0], is_nodule)
    if (known := target[:, 0, 0] != examples.UNKNOWN).any():
        logits, target = logits[known], target[known]
        found = logits.sigmoid()
        dice = (2 * (found * target).sum((1, 2)) + 1) / ((found**2 + target**2).sum((1, 2)) + 1)
        crossed = functional.binary_cross_entropy_with_logits(logits, target, reduction="none").sum((1, 2))
        loss = loss + 2 * (1 - dice).mean() + 0.3 * (crossed / (target.sum((1, 2)) + 40)).mean()
    if (known := density != examples.UNKNOWN).any():
        loss = loss + 0.35 * functional.nll_loss(heads[known, 1:4], density[known].long())
        loss = loss + 0.5 * functional.binary_cross_entropy_with_logits(heads[known, 4], malignancy[known])
    return loss


def train(nodules: list, candidates: list, steps: int) -> Outliner:
    torch.manual_seed(0)
    network = Outliner().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps, pct_start=0.1)
    started, running = time.perf_counter(), 0.0
    for step, (channels, *truth) in zip(
        range(steps), batches(nodules, candidates, np.random.default_rng(0)), strict=False
    ):
        with torch.autocast("cpu", torch.bfloat16):
            answers = network(channels.contiguous(memory_format=torch.channels_last))
        loss = loss_of(*answers, *truth)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        running += loss.item()
        if step % 200 == 199:
            print(
                f"step {step + 1}, loss {running / 200:.3f}, {time.perf_counter() - started:.0f} s",
                flush=True,
            )
            running = 0.0
    return network.eval()


def export(network: Outliner, path: Path) -> None:
    square = {0: "count", 2: "side", 3: "side"}
    torch.onnx.export(
        network, (torch.zeros(1, CHANNELS, 32, 32),), path, input_names=["channels"],
        output_names=["outline", "judgements"], dynamic_axes={"channels": square}, opset_version=17, dynamo=False,
    )  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("--out", type=Path, default=lidc.NETWORKS)
    parser.add_argument(
        "--only", nargs="+", default=[*map(str, range(lidc.FOLDS)), "all"], help="Folds, or 'all'."
    )
    parser.add_argument("--steps", type=int, default=7000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    arguments.out.mkdir(parents=True, exist_ok=True)
    nodules, candidates = lidc.nodules(arguments.cohorts), lidc.candidates(arguments.cohorts)
    for name in arguments.only:
        network = train(
            [nodule for nodule in nodules if str(lidc.fold_of(nodule.roi.patient)) != name],
            [roi for roi in candidates if str(lidc.fold_of(roi.patient)) != name],
            arguments.steps,
        )
        export(network, arguments.out / f"outliner-{name}.onnx")


if __name__ == "__main__":
    main()
