#!/bin/bash
# memory.sh LAUNCHES…: a process's peak resident MB bare, with CUPTI alone, and under rocprof-hpc. It needs nvcc.
set -eu
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export ROCPROF_OUTPUT_PATH=$scratch
libraries=$(dirname "$(command -v nvcc)")/../lib64
nvcc -O2 "$here/memory.cu" -o "$scratch/launch"
nvcc -O2 -shared -Xcompiler -fPIC "$here/cupti-alone.cc" -lcupti -Xlinker -rpath="$libraries" -o "$scratch/alone.so"

echo launches bare cupti-alone rocprof-hpc
for launches; do
  bare=$("$scratch/launch" "$launches")
  alone=$(CUDA_INJECTION64_PATH=$scratch/alone.so "$scratch/launch" "$launches")
  ours=$("$here/../../../bin/rocprof-hpc" "$scratch/launch" "$launches")
  echo "$launches $bare $alone $ours"
done
