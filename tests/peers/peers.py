"""What the checks against other libraries share. `./dev peers` runs them."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import safetensors

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))
from dtypes import DTYPES, bits, type_name  # noqa: E402

__all__ = ["DTYPES", "bits", "mxref"]

MXREF = ROOT / "build/bin/mxref"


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
