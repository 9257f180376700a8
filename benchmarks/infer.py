"""An ordinary OpenVINO program, for `networks.py`: compiles a model for "GPU", and times it when told to."""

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
    settings = {"INFERENCE_PRECISION_HINT": precision, "PERF_COUNT": mode == "profile"}
    request = ov.Core().compile_model(path + ".onnx", "GPU", settings).create_infer_request()
    actual = request.infer([data])[0]
    found = {
        "error": float(np.abs(actual - expected).max()),
        "largest": float(np.abs(expected).max()),
        "start_s": round(time.perf_counter() - start, 1),
    }
    print("ready", flush=True)
    sys.stdin.readline()
    timed(request, data, 3)
    found["ms"] = round(1e3 * timed(request, data, 40 if len(data) == 1 else 10), 3)
    if mode == "profile":
        found["kernels"] = by_kernel(request)
        found["layers"] = [
            (e.node_name, e.exec_type, e.real_time.total_seconds() * 1e3) for e in request.profiling_info
        ]
    print(json.dumps(found), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
