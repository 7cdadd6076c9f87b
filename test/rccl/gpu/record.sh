#!/bin/bash
# Records the traces of ../fixtures into the current folder. It needs one NVIDIA GPU, nvcc, Open MPI and PyTorch.
here=$(dirname "$(realpath "$0")")
rocprof_hpc=$here/../../../bin/rocprof-hpc
nccl=$(python -c 'import nvidia.nccl; print(nvidia.nccl.__path__[0])')
nvcc -ccbin mpicxx -std=c++17 -O2 "$here/on-nccl.cu" -I"$nccl/include" -L"$nccl/lib" -l:libnccl.so.2 \
  -Xlinker -rpath="$nccl/lib" -o on-nccl || exit

# Each takes the fixture's name and its ranks.
mpi() {
  timeout 60 mpirun -n "$2" "$rocprof_hpc" -d "$1-$2" "$here/on-one-gpu.sh" ./on-nccl "$1"
}
train() {
  timeout 150 torchrun --nproc-per-node "$2" --master-addr 127.0.0.1 --no-python \
    "$rocprof_hpc" -d "$1-$2" "$here/on-one-gpu.sh" python "$here/train.py" "${@:3}"
}

for ranks in 2 4; do
  for program in tour host-delay slow-kernel; do mpi $program $ranks; done
  train ddp $ranks
  torchrun --nproc-per-node $ranks --master-addr 127.0.0.1 --no-python \
    "$here/on-one-gpu.sh" python "$here/train.py" --profile "pytorch-$ranks"
done
train own-profiler 2 --steps 3 --profile-midway
mpi graph 2
mpi endless 1

# These hang once train.py has left its mark, until PyTorch's watchdog ends them. The copy is what `status` sees.
for hang in skip stall; do
  rm -f skipped
  train $hang 4 --steps 5 --skip-at 3 "--then=$hang" &
  for _ in {1..600}; do [[ -e skipped ]] || sleep 0.1; done
  sleep 10
  cp -r "$hang-4" "$hang-4-live"
  "$rocprof_hpc" status "$hang-4"
  wait
done
