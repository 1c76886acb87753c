"""OpenVINO, without its telemetry, set up to run one picture per core."""

import sys
import threading

import numpy as np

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

    def __init__(self, model: ov.Model) -> None:
        has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if has_bf16 else "f32",
            "NUM_STREAMS": core.get_property("CPU", "RANGE_FOR_STREAMS")[1],
            "ENABLE_CPU_PINNING": False,
        }
        self._compiled = core.compile_model(model, "CPU", settings)
        self._local = threading.local()

    def __call__(self, picture: np.ndarray) -> list[np.ndarray]:
        """The outputs for one picture. They are overwritten by this thread's next call."""
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        outputs = self._local.request.infer([picture[None]], share_inputs=True, share_outputs=True)
        return [output[0] for output in outputs.values()]
