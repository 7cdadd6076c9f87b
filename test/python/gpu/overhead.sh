#!/bin/bash
# overhead.sh ROUNDS RANKS [options of train.py]: what train.py prints bare, without samples, and by default, in turn.
set -eu
here=$(dirname "$(realpath "$0")")
rounds=$1 ranks=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export ROCPROF_OUTPUT_PATH=$scratch

variants=(ROCPROF_HPC_DISABLE=1 ROCPROF_HPC_STACK_RATE=0 ROCPROF_HPC_DISABLE=0)
names=(bare no-samples default)
echo variant step-ms anonymous-MB file-MB
for ((turn = 0; turn < 3 * rounds; turn++)); do
  index=$(((turn + turn / 3) % 3))
  echo "${names[index]} $(torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node "$ranks" --no-python \
    env "${variants[index]}" "$here/../../../bin/rocprof-hpc" "$here/../../rccl/gpu/on-one-gpu.sh" \
    python "$here/train.py" "$@")"
done
