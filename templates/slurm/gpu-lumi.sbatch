# The same on LUMI-style nodes: rank i takes GPU i and the cores beside it.
@HEADER@
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
@BEFORE@
@GPUS@
@CORES@
srun --cpu-bind="mask_cpu:$cores" "${srun_options[@]}" "${own_gpu[@]}" "${profiler[@]}" -- "${app[@]}"
@AFTER@
