"""Drive with a `classic` policy and nothing of raydrive: python onnxruntime_only.py policy.onnx"""

import json
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Before the import, which is when it is read.
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
about = json.loads(session.get_modelmeta().custom_metadata_map["raydrive"])

ranges_m = np.array([[0.9] + [np.inf] * 15], np.float32)  # Your scan, at about["sensors"]["angles_deg"].
proximity = np.maximum(1 - ranges_m / about["sensors"]["range_m"], 0)
q, action = session.run(["q", "action"], {"obs": proximity})
print(about["actions"][action[0]] if np.isfinite(q).all() else "stop")
