#!/bin/bash
# overhead.sh COPIES RANKS [options of train.py]: what train.py prints bare, without samples, and by default. All the
# jobs are alive at once and take turns on the GPU, so that the machine's drift falls on them alike.
set -eu
here=$(dirname "$(realpath "$0")")
copies=$1 ranks=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=$ranks GLOO_SOCKET_IFNAME=lo

declare -A variants=([bare]=DISABLE=1 [no-samples]=STACK_RATE=0 [default]=DISABLE=0)
echo variant step-ms anonymous-MB file-MB
for ((copy = 0; copy < copies; copy++)); do
  for name in "${!variants[@]}"; do
    ((MASTER_PORT++))
    for ((rank = 0; rank < ranks; rank++)); do
      env RANK=$rank "ROCPROF_HPC_${variants[$name]}" "$here/../../../bin/rocprof-hpc" \
        "$here/../../rccl/gpu/on-one-gpu.sh" python "$here/train.py" --beside $((3 * copies)) "$@" | sed "s/^/$name /" &
    done
  done
done | sort
