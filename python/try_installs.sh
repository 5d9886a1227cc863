#!/usr/bin/env bash
# Builds a wheel in build/dist. Then, outside the checkout, runs the main job
# from that wheel, and from `pip install git+file://...` of the last commit.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

# Installs $2 into a new environment named $1, and uses it.
try() {
  echo "== pip install $2"
  python3 -m venv "$1"
  "$1/bin/pip" install -q "$2"
  cp -r "$root/examples/h100_mxfp8" "$1/job"
  "$1/job/demo.sh" "$scratch/$1/bin/mxref"
  (cd "$1/job" && ../bin/python -) <<'END'
import numpy as np
import mxref

def load(folder):
    inputs = [np.load(f"{folder}/{name}.npy") for name in ("a", "b", "a_scale", "b_scale")]
    return f"{folder}/program.mlir", inputs, np.load(f"{folder}/h100.npy")

program, inputs, actual = load(".")
mxref.testing.assert_close(actual, *mxref.run(program, inputs, target="h100"))
mxref.testing.assert_correct(program, inputs, actual, target="h100")
assert mxref.check(*load("faulty"), target="h100").cause == "scale-layout"
print(f"\nmxref {mxref.__version__} works from {mxref.__file__}")
END
}

python3 -m venv tools
tools/bin/pip install -q auditwheel patchelf
tools/bin/pip wheel -q --no-deps --wheel-dir plain "$root"
# This copies Abseil, MPC, MPFR and GMP into the wheel.
rm -rf "$root/build/dist"
PATH=$scratch/tools/bin:$PATH auditwheel repair --wheel-dir "$root/build/dist" plain/*.whl
try wheel "$root"/build/dist/*.whl
try git "git+file://$root@$(git -C "$root" rev-parse HEAD)"
ls -sh "$root"/build/dist/*.whl
