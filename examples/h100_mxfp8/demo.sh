#!/usr/bin/env bash
# usage: demo.sh MXREF
# program.mlir is what JAX 0.10.2 prints for lax.scaled_dot on MXFP8 operands.
# h100.npy is what Triton 3.6's tl.dot_scaled gave for it on an H100 80GB HBM3.
# In faulty/, the kernel was handed its rhs scales in the wrong layout on purpose.
set -euo pipefail
program=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cp -r "$(dirname "$0")"/. "$scratch"
cd "$scratch"

say() { printf '\n# %s\n' "$*"; }
mxref() {
  echo "\$ mxref $*"
  "$program" "$@"
}
inputs=(-i a.npy -i b.npy -i a_scale.npy -i b_scale.npy)

say "The golden value of a 64x512x64 MXFP8 matmul: each exact sum, rounded once."
mxref run program.mlir "${inputs[@]}" -o golden.npy

say "How far a real H100's output is from it."
mxref compare h100.npy golden.npy || (($? == 1))

say "That is no bug: the H100 model, on this CPU, predicts every bit."
mxref run program.mlir "${inputs[@]}" --target h100 -o predicted.npy
mxref compare h100.npy predicted.npy

say "This H100 output, of another matmul, is from a faulty kernel. What is the fault?"
cd faulty
mxref check program.mlir "${inputs[@]}" --actual h100.npy --target h100 || (($? == 1))
