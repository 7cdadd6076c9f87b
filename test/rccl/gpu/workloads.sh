#!/bin/bash
# workloads.sh [WORKLOAD…]: runs each of workloads.py on 4 ranks that share one GPU, with its traces in the current
# folder: healthy, with a late rank, and cancelled; and then one with a stuck kernel. It prints a line for each check.
# It needs an NVIDIA GPU, PyTorch and JAX. It has not yet run on a GPU.
here=$(dirname "$(realpath "$0")")
rocprof_hpc=$here/../../../bin/rocprof-hpc
export WORLD_SIZE=4 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 XLA_PYTHON_CLIENT_PREALLOCATE=false
steps=40 late_ms=200 failed=0
(($#)) || set -- inference fsdp pipeline compiled jax

# start FOLDER ARGUMENT…: returns once the ranks take steps, or have failed.
start() {
  rm -f running-*
  ranks=()
  MASTER_PORT=$((MASTER_PORT + 1))
  for rank in 0 1 2 3; do
    RANK=$rank timeout 120 "$rocprof_hpc" -d "$1" "$here/on-one-gpu.sh" python "$here/workloads.py" "${@:2}" &
    ranks+=($!)
  done
  while [[ ! -e running-3 ]] && kill -0 "${ranks[3]}" 2>/dev/null; do sleep 0.1; done
}

# judge FOLDER CASE [PLANTED_NS]
judge() {
  "$rocprof_hpc" status "$1" --json >"$1.json"
  python "$here/workloads-judge.py" "$1.json" "${@:2}" || failed=1
}

for workload in "$@"; do
  start "$workload-healthy" "$workload" --steps $steps
  wait
  judge "$workload-healthy" healthy
  start "$workload-late" "$workload" --steps $steps --late-ms $late_ms
  wait
  judge "$workload-late" late $((steps * late_ms * 1000000))
  start "$workload-cancelled" "$workload" --steps 1000000
  sleep 7
  kill "${ranks[@]}"
  wait
  judge "$workload-cancelled" cancelled
done

start stuck inference --stuck-at 5
sleep 9
judge stuck stuck
kill "${ranks[@]}"
wait
exit $failed
