"""Writes the files of tensors/. It needs numpy, ml_dtypes and safetensors."""

from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

directory = Path(__file__).with_suffix("")
x = np.array([[1.5, -2, 0.25], [7, -0.5, 96]], dtype=np.float32)
y = np.array([[1, -2, 3], [-4, 5, -6]], dtype=np.int32)
x_bf16 = x.astype(ml_dtypes.bfloat16)

np.save(directory / "bf16.npy", x_bf16)
np.savez(directory / "stored.npz", x)
np.savez_compressed(directory / "deflated.npz", x=x_bf16, column_major=np.asfortranarray(y))
save_file({"layer:0.x": x_bf16, "half": x.astype(np.float16), "y": y, "mask": y > 0}, directory / "model.safetensors")
