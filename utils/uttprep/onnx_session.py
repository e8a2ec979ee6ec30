"""onnxruntime sessions with one thread and no telemetry."""

import os
from typing import Any


def create_session(graph: bytes) -> Any:
    # onnxruntime reads this on import. Without it, it stores a device id and uploads events.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # The calling program may have imported it earlier.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would store a plan for each input shape.
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
