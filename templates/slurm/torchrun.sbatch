# PyTorch with one torchrun a node, which can restart workers but places none on its GPU's cores.
@HEADER@
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=@GPUS_PER_NODE@
#SBATCH --exclusive
@BEFORE@
@RENDEZVOUS@
torchrun=(torchrun --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node=@GPUS_PER_NODE@ --rdzv-id="$SLURM_JOB_ID"
  --rdzv-backend=c10d --rdzv-endpoint="$first_node:$port")
# The workers inherit the task's cores, so it must have them all.
srun --cpu-bind=none "${srun_options[@]}" "${profiler[@]}" -- "${torchrun[@]}" "${app[@]}"
@AFTER@
