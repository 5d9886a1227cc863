"""What the checks against other libraries share. `./dev peers` runs them."""

import subprocess
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors

MXREF = Path(__file__).resolve().parents[2] / "build/bin/mxref"
DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3": ml_dtypes.float8_e4m3,
    "f8E3M4": ml_dtypes.float8_e3m4,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}


def bits(array):
    return array.view(f"u{array.itemsize}")


def type_name(array):
    return next(name for name, dtype in DTYPES.items() if array.dtype == dtype)


def mxref(command, array, output_name, *flags):
    """Runs a command that takes IN and OUT, and returns an array, or each tensor's bytes."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.npy"), Path(folder, output_name)
        np.save(source, bits(array))
        arguments = [MXREF, command, source, output, "--type", type_name(array), *flags]
        result = subprocess.run(arguments, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        if output.suffix == ".npy":
            return np.load(output)
        tensors = safetensors.deserialize(output.read_bytes())
        return {name: np.frombuffer(tensor["data"], np.uint8) for name, tensor in tensors}
