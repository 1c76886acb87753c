"""How near each step is to the start and to the end of its recording. Some steps only open or close a job."""

import torch
from torch import Tensor

STREAM = "ends of the recording"  # in a training window, which has ends of its own. No real stream has such a name.
REACH = 5  # usual actions
HEIGHT = 3.0


def nearness(steps_before: Tensor, steps_after: Tensor, usual_steps: float) -> Tensor:
    """With a last axis of two. It is 0 from REACH on, which is also what is given where the ends are unknown."""
    return HEIGHT * (1 - torch.stack([steps_before, steps_after], -1) / (REACH * usual_steps)).clamp(0, 1)
