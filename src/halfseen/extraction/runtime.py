"""OpenVINO, without its telemetry, set up to run one picture per core."""

import hashlib
import inspect
import io
import sys
import threading
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from halfseen.core.atomic import written_whole
from halfseen.extraction.weights import weights

# Importing OpenVINO's model converter sends a usage event. The runtime works without it, so the import is barred.
_CONVERTER = "openvino.tools.ovc"
_barred = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

if _barred:
    del sys.modules[_CONVERTER]

__all__ = ["Network", "core", "ops", "ov"]

core = ov.Core()


class Network:
    """A compiled model that any thread may call. These networks are small: a core each beats all cores on one."""

    def __init__(self, build: Callable[..., ov.Model], weights_name: str, *options: object) -> None:
        """`build` takes the weights' path and the `options`. It is called only once on a machine."""
        has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if has_bf16 else "f32",
            "NUM_STREAMS": core.get_property("CPU", "RANGE_FOR_STREAMS")[1],
            "ENABLE_CPU_PINNING": False,
        }
        source = weights(weights_name)
        kept = _place(build, weights_name, options, settings)
        try:
            with zipfile.ZipFile(kept) as archive:  # its checksum shows any damage
                self._compiled = core.import_model(io.BytesIO(archive.read("model")), "CPU", settings)
        except (OSError, KeyError, RuntimeError, zipfile.BadZipFile):
            self._compiled = core.compile_model(build(source, *options), "CPU", settings)
            with suppress(OSError), written_whole(kept) as draft, zipfile.ZipFile(draft, "w") as archive:
                archive.writestr("model", self._compiled.export_model().getvalue())
        self._local = threading.local()
        # If two threads are the first to hand OpenVINO an array, one of its locks and Python's wait for each other.
        port = self._compiled.input()
        self(np.zeros([*port.shape][1:], port.element_type.to_dtype()))

    def __call__(self, picture: np.ndarray) -> list[np.ndarray]:
        """The outputs for one picture. They are overwritten by this thread's next call."""
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        outputs = self._local.request.infer([picture[None]], share_inputs=True, share_outputs=True)
        return [output[0] for output in outputs.values()]


def _place(build: Callable[..., Any], *choices: object) -> Path:
    """A compiled model suits only the code, the OpenVINO and the processor that made it."""
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    key = repr((Path(inspect.getfile(build)).read_bytes(), ov.get_version(), processor, choices))
    return user_cache_path("halfseen") / "compiled" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.zip"
