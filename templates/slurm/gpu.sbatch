# A GPU job with one rank a GPU, whose GPUs can reach each other.
@HEADER@
#SBATCH --ntasks-per-node=@GPUS_PER_NODE@
#SBATCH --gpus-per-node=@GPUS_PER_NODE@
@BEFORE@
@GPUS@
@BINDING@
srun "${binding[@]}" "${srun_options[@]}" "${own_gpu[@]}" "${profiler[@]}" -- "${app[@]}"
@AFTER@
