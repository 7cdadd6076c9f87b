#!/bin/bash
# Runs each case of own-profiler.py alone and under rocprof-hpc, whose traces go to the current folder. The two lines
# of a case must agree. It needs one NVIDIA GPU, PyTorch, Triton and JAX.
here=$(dirname "$(realpath "$0")")
export XLA_PYTHON_CLIENT_PREALLOCATE=false
(($#)) || set -- torch profiler-first driver-first teardown capture jax proton

for case in "$@"; do
  [[ $case == teardown ]] && teardown=1 || teardown=0
  run=(env "TEARDOWN_CUPTI=$teardown" timeout 100 python "$here/own-profiler.py" "$case")
  echo "$case alone: $("${run[@]}"), status $?" &
  echo "$case with us: $(ROCPROF_OUTPUT_PATH=$case "$here/../../../bin/rocprof-hpc" "${run[@]}"), status $?"
  wait
done
