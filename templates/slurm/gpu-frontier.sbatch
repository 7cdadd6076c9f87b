# The same on Frontier-style nodes: 8 GPUs, and 7 free cores beside each.
@HEADER@
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=7
@BEFORE@
@GPUS@
@BINDING@
# Frontier itself hides no GPU, so its own binding holds on any Slurm.
srun --cpus-per-task=7 "${binding[@]}" --gpus-per-task=1 --gpu-bind=closest \
  "${srun_options[@]}" "${own_gpu[@]}" "${profiler[@]}" -- "${app[@]}"
@AFTER@
