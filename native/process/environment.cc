#include "process/environment.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/json.h"
#include "process/secrets.h"

namespace rhpc {
namespace {

constexpr size_t kMostValueBytes = 8 << 10;

constexpr const char* kBearOnSpeed[] = {
    // Modules and libraries
    "LOADEDMODULES", "LD_LIBRARY_PATH", "LD_PRELOAD", "ROCM_PATH", "PE_ENV", "CRAY_ACCEL_TARGET", "CRAY_CPU_TARGET",
    // MPI and networks
    "MPICH_*", "MPIR_CVAR_*", "OMPI_MCA_*", "I_MPI_*", "MV2_*", "MVP_*", "FI_*", "UCX_*", "UCC_*", "PSM2_*", "PSM3_*",
    "NCCL_*", "RCCL_*", "TORCH_NCCL_*",
    // GPUs
    "*_VISIBLE_DEVICES", "GPU_*", "HSA_*", "HIP_*", "AMD_*", "ROC_*", "ROCR_*", "ROCBLAS_*", "HIPBLASLT_*", "MIOPEN_*",
    "CUDA_*", "CUBLAS_*", "CUDNN_*", "PYTORCH_*",
    // Threads and memory
    "OMP_*", "GOMP_*", "KMP_*", "MKL_*", "OPENBLAS_*", "KOKKOS_*", "MALLOC_*", "GLIBC_TUNABLES", "HUGETLB_*",
    "SLURM_CPU_BIND_TYPE", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "SLURM_DISTRIBUTION", "SLURM_GPU_BIND",
    "SLURM_MPI_TYPE"};

// What a launcher tells its ranks under the same prefixes: addresses, ids and keys, different in every run.
constexpr const char* kLaunchPlumbing[] = {"OMPI_MCA_orte_*",
                                           "OMPI_MCA_ess*",
                                           "OMPI_MCA_pmix*",
                                           "OMPI_MCA_initial_wdir",
                                           "OMPI_MCA_shmem_RUNTIME_QUERY_hint",
                                           "*env_list*",
                                           "*_INTERFACE_HOSTNAME",
                                           "MV2_COMM_WORLD_*",
                                           "I_MPI_HYDRA_UUID",
                                           "NCCL_COMM_ID"};

constexpr const char* kOfSlurmJob[] = {
    "SLURM_JOB_ID",        "SLURM_STEP_ID",        "SLURM_JOB_NAME",     "SLURM_JOB_PARTITION", "SLURM_JOB_NODELIST",
    "SLURM_JOB_NUM_NODES", "SLURM_CLUSTER_NAME",   "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID", "SLURM_RESTART_COUNT",
    "SLURM_HET_SIZE",      "SLURM_JOB_START_TIME", "SLURM_JOB_END_TIME", "SLURM_GPUS_ON_NODE"};

template <size_t kCount>
bool Matches(const char* const (&patterns)[kCount], const std::string& name) {
  return std::any_of(patterns, patterns + kCount,
                     [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

template <typename Wanted>
std::string VariablesJson(const Variables& variables, Wanted wanted) {
  JsonObject json;
  for (const auto& [name, value] : variables) {
    if (wanted(name)) json.Add(name, MaskVariable(name, value).substr(0, kMostValueBytes));
  }
  return json.json();
}

}  // namespace

std::string EnvironmentJson(const Variables& variables) {
  return VariablesJson(variables, [](const std::string& name) {
    return Matches(kBearOnSpeed, name) && !Matches(kLaunchPlumbing, name);
  });
}

std::string SlurmJson(const Variables& variables) {
  return VariablesJson(variables, [](const std::string& name) { return Matches(kOfSlurmJob, name); });
}

std::string ConfigurationJson() {
  JsonObject json;
  for (const auto& [name, value] : Loaded().options) {
    // The merge keeps one copy of what all ranks have alike.
    if (name != "ROCPROF_HPC_FRONT_PID") json.AddUnlessEmpty(name, MaskVariable(name, value));
  }
  return json.json();
}

}  // namespace rhpc
