# PyTorch with srun starting one worker a GPU. The command is the training script and its arguments.
@HEADER@
#SBATCH --ntasks-per-node=@GPUS_PER_NODE@
#SBATCH --gpus-per-node=@GPUS_PER_NODE@
#SBATCH --exclusive
@BEFORE@
@RENDEZVOUS@
# The variables that torchrun would set. Each worker sees all GPUs, and takes that of LOCAL_RANK.
# shellcheck disable=SC2016 # each rank expands these itself
worker=(env MASTER_ADDR="$first_node" MASTER_PORT="$port" LOCAL_WORLD_SIZE=@GPUS_PER_NODE@
  bash -pc 'RANK=$SLURM_PROCID WORLD_SIZE=$SLURM_NTASKS LOCAL_RANK=$SLURM_LOCALID exec "$@"' worker)
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}

@CORES@
cpu_bind=none
if [[ $SLURM_CLUSTER_NAME =~ ^(frontier|lumi)$ && $SLURM_NTASKS_PER_NODE == 8 ]]; then
  cpu_bind=mask_cpu:$cores
fi
srun --cpu-bind="$cpu_bind" "${srun_options[@]}" "${worker[@]}" "${profiler[@]}" -- python3 -u "${app[@]}"
@AFTER@
