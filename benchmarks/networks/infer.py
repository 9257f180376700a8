"""An ordinary OpenVINO program: it compiles a model for "GPU", and times it when told to."""

import json
import statistics
import sys
import time
from collections import Counter

import numpy as np
import openvino as ov


def timed(request, data, rounds):
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        request.infer([data], share_inputs=True)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def by_kernel(request):
    totals = Counter()
    for each in request.profiling_info:
        totals[each.exec_type] += each.real_time.total_seconds() * 1e3
    return {name: round(total, 2) for name, total in totals.most_common(6) if total}


def main(path, precision, mode):
    stored = np.load(path + ".npz")
    data, expected = stored["input"], stored["output"]
    start = time.perf_counter()
    settings = {"PERF_COUNT": mode == "profile"}
    if precision != "default":
        settings["INFERENCE_PRECISION_HINT"] = precision
    model = ov.Core().compile_model(path + ".onnx", "GPU", settings)
    request = model.create_infer_request()
    request.infer([data])
    found = {
        "largest": float(np.abs(expected).max()),
        "start_s": round(time.perf_counter() - start, 1),
    }
    print("ready", flush=True)
    sys.stdin.readline()
    start = time.perf_counter()
    timed(request, data, 12)  # `clport run` tunes the kernels in these
    found["warm_up_s"] = round(time.perf_counter() - start, 1)
    found["ms"] = round(1e3 * timed(request, data, 10), 3)
    found["error"] = float(np.abs(request.infer([data])[0] - expected).max())
    if mode == "profile":
        found["kernels"] = by_kernel(request)
    print(json.dumps(found), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
