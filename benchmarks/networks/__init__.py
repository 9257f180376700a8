"""The benchmark of OpenVINO's networks on a GPU."""
