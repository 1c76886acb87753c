"""The hand-built DINOv2 against the same weights in transformers, and what other backbones cost.

Contenders take turns, and the processor is timed by the processor time of one thread, so other load matters little.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from common import show
from speed import WITHOUT_BF16

from halfseen.extraction import dinov2
from halfseen.extraction.backbones import DEFAULT, backbone
from halfseen.extraction.dinov2 import on_processor
from halfseen.extraction.weights import DINOV2_REVISION
from halfseen.hardware import device_named, trial_picture
from halfseen.nn.precision import has_bf16

OTHERS = ("microsoft/resnet-50", "google/vit-base-patch16-224")
PICTURE = trial_picture(dinov2.SIZE_PX)
ROUNDS = {"cpu": 7, "cuda": 200}
CALLERS = 4


def backbones() -> None:
    """Each in a process of its own, since the libraries choose their instructions as they load."""
    for title, environment in (("Processor", {}), ("Processor, capped to AVX2", WITHOUT_BF16)):
        print(f"{title}\n", flush=True)
        subprocess.run([sys.executable, __file__], env=os.environ | environment, check=True)
    if device_named("auto") == "cpu":
        return print("There is no GPU.\n")
    print(f"{torch.cuda.get_device_name()}\n")
    return compare("cuda", [torch.float32, torch.float16], time.perf_counter)


def plain_transformers(device: str, dtype: torch.dtype):
    from transformers import AutoModel

    network = AutoModel.from_pretrained(DEFAULT, revision=DINOV2_REVISION, dtype=dtype).to(device)
    mean, std = (torch.tensor(x, dtype=torch.float32, device=device) for x in (dinov2.MEAN, dinov2.STD))

    @torch.inference_mode()
    def look(picture):
        pixels = ((torch.tensor(picture, device=device) - mean) / std).permute(2, 0, 1)[None]
        return network(pixels.to(dtype)).last_hidden_state[0, :1].float().cpu().numpy()

    return look


def compare(device: str, dtypes: list[torch.dtype], clock, others=OTHERS) -> None:
    looks = {"DINOv2, hand-built": backbone(DEFAULT, device, False)}
    if device == "cpu":
        looks["DINOv2, hand-built, without int8"] = on_processor.compiled(with_patches=False, int8=False)
    looks |= {f"DINOv2, transformers, {dtype}": plain_transformers(device, dtype) for dtype in dtypes}
    looks |= {name: backbone(name, device, False) for name in others}
    times_ms = {name: [] for name in looks}
    for _ in range(1 + ROUNDS[device]):
        for name, look in looks.items():
            started = clock()
            look(PICTURE)
            times_ms[name].append(1000 * (clock() - started))

    medians_ms = {name: np.median(times[1:]) for name, times in times_ms.items()}  # the first round warms up
    rows = []
    for name, median_ms in medians_ms.items():
        ratio = median_ms / medians_ms["DINOv2, hand-built"]
        row = {"Backbone": name, "ms a picture": f"{median_ms:.2f}", "Times the hand-built": f"{ratio:.1f}"}
        if device == "cuda":
            row[f"Pictures a second, from {CALLERS} threads"] = f"{pictures_per_s(looks[name]):.0f}"
        rows.append(row)
    show(rows)


def pictures_per_s(look) -> float:
    with ThreadPoolExecutor(CALLERS) as pool:
        list(pool.map(look, [PICTURE] * 4 * CALLERS))
        started = time.perf_counter()
        count = len(list(pool.map(look, [PICTURE] * ROUNDS["cuda"])))
        return count / (time.perf_counter() - started)


if __name__ == "__main__":
    torch.set_num_threads(1)
    is_capped = WITHOUT_BF16.items() <= os.environ.items()
    with_bf16 = has_bf16(torch.device("cpu")) and not is_capped
    compare("cpu", [torch.float32, torch.bfloat16] if with_bf16 else [torch.float32], time.process_time)
