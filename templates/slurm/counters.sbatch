# A GPU job that collects hardware counters. Kernels then run one at a time, which can deadlock RCCL.
@HEADER@
#SBATCH --ntasks-per-node=@GPUS_PER_NODE@
#SBATCH --gpus-per-node=@GPUS_PER_NODE@
@BEFORE@
@GPUS@
@BINDING@
counters=(@COUNTERS@)
srun "${binding[@]}" "${srun_options[@]}" "${own_gpu[@]}" "${profiler[@]}" --pmc "${counters[@]}" -- "${app[@]}"
@AFTER@
