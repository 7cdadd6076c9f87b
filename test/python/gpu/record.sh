#!/bin/bash
# Records into the current folder DDP jobs whose rank 1 has a slow or a stuck data loader, and a JAX job. A folder
# that ends in -live is what `status` sees during the hang. It needs one NVIDIA GPU, PyTorch and JAX.
here=$(dirname "$(realpath "$0")")
rocprof_hpc=$here/../../../bin/rocprof-hpc

train() {
  ROCPROF_OUTPUT_PATH=$1 exec timeout 100 torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2 --no-python \
    "$rocprof_hpc" "$here/../../rccl/gpu/on-one-gpu.sh" python "$here/train.py" "${@:2}"
}

(train slow-loader --loader slow --steps 60)
train slow-worker --loader slow --workers 1 --steps 60 &
train stuck-loader --loader stuck &
stuck=$!
XLA_PYTHON_CLIENT_PREALLOCATE=false ROCPROF_OUTPUT_PATH=jax "$rocprof_hpc" python "$here/jax_steps.py" &
for _ in {1..600}; do [[ -e stuck ]] || sleep 0.1; done
sleep 15
cp -r stuck-loader stuck-loader-live
kill "$stuck"
wait
