"""Any image model that transformers can load, as a backbone."""

import copy
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from halfseen.core.errors import InputError
from halfseen.extraction.model_files import REMEDY
from halfseen.hardware import CORES, first_line, trial_picture

LOCAL_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
ANY_SIZE_PX = 224  # for the image processor to resize

_thread_starting = threading.Lock()


def _keep_to_one_core() -> None:
    """PyTorch keeps a count for each thread, but new threads start with the last one set, so another sets it back."""
    with _thread_starting, ThreadPoolExecutor(1) as other:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        other.submit(torch.set_num_threads, threads).result()


# A picture to a core, however many threads call. The callers' own counts, which training uses, are never touched.
_workers = ThreadPoolExecutor(CORES, initializer=_keep_to_one_core)


class ImageModel:
    """The model in `folder`, which has been seen to work on a picture. Errors call it `name`."""

    def __init__(self, name: str, folder: Path) -> None:
        picture = trial_picture(ANY_SIZE_PX)
        try:
            with _quiet(), torch.random.fork_rng([]):  # making layers draws random numbers, which training is owed
                self._network = _network(name, folder)
                self._processor = transformers.AutoImageProcessor.from_pretrained(folder, **LOCAL_ONLY)
                self.size_px: int = min(self._pixels(picture).shape[-2:])
                # A close-up is framed and sized already. All that is left is the model's own normalisation.
                self._processor.do_resize = False
                self._processor.do_center_crop = False
                picture = trial_picture(self.size_px)
                tokens, again = (self._tokens(self._network, picture, with_patches=True) for _ in range(2))
        except InputError:
            raise
        except Exception as error:  # each architecture fails in its own way
            raise InputError(f"{name} cannot be run as an image model ({first_line(error)}); {REMEDY}") from error
        if not np.isfinite(tokens).all():
            raise InputError(f"{name}: some of the weights that its config.json calls for are missing or damaged")
        if not np.allclose(tokens, again, atol=1e-4):
            raise InputError(f"{name} hides or shuffles patches at random, so its features cannot be used; {REMEDY}")
        self.width: int = tokens.shape[1]

    def on_device(self, device: str, with_patches: bool) -> Callable[[np.ndarray], np.ndarray]:
        """From a picture to its tokens, on `device`. They include the patches if `with_patches`."""
        network = self._network if device == "cpu" else copy.deepcopy(self._network).to(device)
        return lambda picture: _workers.submit(self._tokens, network, picture, with_patches).result()

    def _pixels(self, picture: np.ndarray) -> Tensor:
        inputs = self._processor(np.array(picture), input_data_format="channels_last", return_tensors="pt")
        return inputs["pixel_values"].float()

    @torch.inference_mode()
    def _tokens(self, network: Any, picture: np.ndarray, with_patches: bool) -> np.ndarray:
        output = network(pixel_values=self._pixels(picture).to(network.device), return_dict=True)
        hidden = output.last_hidden_state[0]
        if hidden.ndim == 3:  # a feature map: width x rows x columns
            hidden = hidden.flatten(1).T
            patches = hidden
        else:  # the class token and any registers come first
            patches = hidden[-(self._grid_side(len(hidden)) ** 2) :]
        first = hidden[0] if len(hidden) > len(patches) else _pooled(output, patches)
        tokens = torch.cat([first[None], patches]) if with_patches else first[None].clone()
        return tokens.cpu().numpy()

    def _grid_side(self, tokens: int) -> int:
        """Models that merge patches as they go, such as Swin, end with fewer than they cut."""
        patch_px = getattr(self._network.config, "patch_size", None)
        largest = math.isqrt(tokens)
        return min(largest, self.size_px // patch_px) if isinstance(patch_px, int) else largest


def _network(name: str, folder: Path) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder, **LOCAL_ONLY)
    if any(architecture.endswith("ForObjectDetection") for architecture in config.architectures or []):
        raise InputError(f"{name} is an object detector, whose tokens are not a grid of the picture; {REMEDY}")
    network, report = transformers.AutoModel.from_pretrained(
        folder,
        config=getattr(config, "vision_config", config),  # of CLIP and its like, only the half that sees
        dtype=torch.float32,
        attn_implementation="eager",  # a config's own choice may name code on the hub
        use_safetensors=True,
        output_loading_info=True,
        **LOCAL_ONLY,
    )
    # Weights that the file lacks, such as ViT's pooler, were made up at random. As NaN, any use of them shows.
    for key, tensor in network.state_dict().items():
        if key in report["missing_keys"] and tensor.is_floating_point():
            tensor.fill_(math.nan)
    return network.eval()


def _pooled(output: Any, patches: Tensor) -> Tensor:
    """The model's own pooling if it has a trained one, and otherwise the mean."""
    pooled = getattr(output, "pooler_output", None)
    if pooled is None or pooled.numel() != patches.shape[1] or pooled.isnan().any():
        return patches.mean(0)
    return pooled.flatten()


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the bars, and the reports of unused heads, that transformers prints as it loads."""
    logging: Any = transformers.logging
    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
