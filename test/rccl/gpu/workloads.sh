#!/bin/bash
# workloads.sh [WORKLOAD-CASE…]: runs workloads.py on 4 ranks that share one GPU, and prints a line for each check.
# Traces, logs and reports go into the current folder. It needs an NVIDIA GPU, PyTorch and JAX.
#
#   bare          without rocprof-hpc, for the results that `healthy` must repeat
#   healthy       with no fault
#   late          rank 1 sleeps before each step
#   collector     the ranks collect their garbage in turn
#   cancelled     healthy, and ended by SIGTERM
#   stuck         rank 1 launches a kernel that runs on; `stuck_in_graph` does so from a graph
here=$(dirname "$(realpath "$0")")
rocprof_hpc=$here/../../../bin/rocprof-hpc
export WORLD_SIZE=4 MASTER_ADDR=127.0.0.1 MASTER_PORT=${MASTER_PORT:-29500} XLA_PYTHON_CLIENT_PREALLOCATE=false
(($#)) || set -- {inference,fsdp,pipeline,compiled,jax}-{bare,healthy,late,cancelled} ddp-{bare,healthy,collector} \
  inference-stuck{,_in_graph}

# start OPTION…
start() {
  local tool=("$rocprof_hpc" -d "$run")
  [[ $run == *-bare ]] && tool=()
  ranks=()
  MASTER_PORT=$((MASTER_PORT + 1))
  for rank in 0 1 2 3; do
    # JAX catches SIGTERM and goes on.
    RANK=$rank timeout -k 2 "${LIMIT_S:-90}" "${tool[@]}" "$here/on-one-gpu.sh" python "$here/workloads.py" \
      "${run%-*}" --steps "${STEPS:-40}" "$@" &
    ranks+=($!)
  done >>"$run.log" 2>&1
}

is_running() { kill -0 "${ranks[1]}" 2>/dev/null; }
await() { while is_running && ! grep -q "rank 1 $1" "$run.log"; do sleep 0.05; done; }

# Keeps copies of the traces as they were so many milliseconds in, and prints how soon `status` tells of the hang.
watch_status() {
  local since=${EPOCHREALTIME/./} ms=0
  while is_running && ((ms < 12000)); do
    ms=$(((${EPOCHREALTIME/./} - since) / 1000))
    ((ms < 2500)) && cp -r "$run" "$run-at-$ms" && sleep 0.2 && continue
    "$rocprof_hpc" status "$run" | grep '^hang' >/dev/null && echo "$run: the hang is told after $ms ms" && break
  done
  cp -r "$run" "$run-live"
}

for run in "$@"; do
  case ${run#*-} in
    bare | healthy) start ;;
    late) start --late-ms 100 ;;
    collector) start --collects ;;
    cancelled) start --steps 1000000 && await begins && sleep 7 && kill "${ranks[@]}" ;;
    stuck) start --stuck eager && await 'is stuck' && watch_status && kill "${ranks[@]}" ;;
    stuck_in_graph) start --stuck graph && await 'is stuck' && watch_status && kill "${ranks[@]}" ;;
    *) echo "workloads.sh: '$run' names no case" >&2 && exit 2 ;;
  esac
  for rank in "${ranks[@]}"; do
    wait "$rank"
    echo "exit $?"
  done >>"$run.log" 2>&1
  echo "$run ended after $SECONDS s"
done

for run in "$@"; do
  [[ $run == *-stuck* ]] && run+=-live
  [[ $run == *-bare ]] || "$rocprof_hpc" report "$run" -d "$run-report" >"$run.txt" 2>&1 &
done
wait
python "$here/workloads-judge.py" "$@"
