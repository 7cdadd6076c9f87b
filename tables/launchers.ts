// How each launcher tells a process who it is. Where several have left their variables, the recorder asks the
// process's ancestors which came last; if they cannot tell, the first of this table wins.

export interface Launcher {
  name: string;
  rank: string;
  /** Must be set too, or `rank` is not this launcher's. */
  marker?: string;
  /** Of each list, the first variable that is set counts. */
  size: string[];
  localRank: string[];
  /** Joined by dots, those that are set name the launch. Without the first, or if that is `none`, it has no name. */
  run: string[];
  /** What the process that starts its ranks is called. */
  daemons: string[];
}

export const launchers: Launcher[] = [
  {
    name: 'torchrun',
    rank: 'RANK',
    marker: 'TORCHELASTIC_RUN_ID',
    size: ['WORLD_SIZE'],
    localRank: ['LOCAL_RANK'],
    // Not the restart count: an agent counts only the failures of its own workers.
    run: ['TORCHELASTIC_RUN_ID'],
    daemons: ['torchrun', 'pt_elastic'],
  },
  {
    name: 'openmpi',
    rank: 'OMPI_COMM_WORLD_RANK',
    size: ['OMPI_COMM_WORLD_SIZE'],
    localRank: ['OMPI_COMM_WORLD_LOCAL_RANK'],
    run: ['PMIX_NAMESPACE'],
    daemons: ['orted', 'prted', 'orterun', 'prterun'],
  },
  {
    name: 'pals',
    rank: 'PALS_RANKID',
    size: ['PMI_SIZE'],
    localRank: ['PALS_LOCAL_RANKID'],
    run: ['PALS_APID'],
    daemons: ['palsd'],
  },
  {
    name: 'flux',
    rank: 'FLUX_TASK_RANK',
    size: ['FLUX_JOB_SIZE'],
    localRank: ['FLUX_TASK_LOCAL_ID'],
    run: ['FLUX_JOB_ID'],
    daemons: ['flux-shell'],
  },
  {
    name: 'mvapich',
    rank: 'MV2_COMM_WORLD_RANK',
    size: ['MV2_COMM_WORLD_SIZE'],
    localRank: ['MV2_COMM_WORLD_LOCAL_RANK'],
    run: [],
    daemons: ['mpispawn'],
  },
  {
    name: 'hydra',
    rank: 'PMI_RANK',
    marker: 'MPI_LOCALRANKID',
    size: ['PMI_SIZE'],
    localRank: ['MPI_LOCALRANKID'],
    run: [],
    daemons: ['hydra_pmi_proxy'],
  },
  {
    // A batch script has a rank too, but no step.
    name: 'slurm',
    rank: 'SLURM_PROCID',
    marker: 'SLURM_STEP_ID',
    size: ['SLURM_STEP_NUM_TASKS', 'SLURM_NTASKS'],
    localRank: ['SLURM_LOCALID'],
    run: ['SLURM_JOB_ID', 'SLURM_STEP_ID', 'SLURM_RESTART_COUNT'],
    daemons: ['slurmstepd'],
  },
  { name: 'pmix', rank: 'PMIX_RANK', size: [], localRank: [], run: ['PMIX_NAMESPACE'], daemons: [] },
  { name: 'pmi', rank: 'PMI_RANK', size: ['PMI_SIZE'], localRank: ['PMI_LOCAL_RANK'], run: ['PMI_JOBID'], daemons: [] },
  {
    name: 'environment',
    rank: 'RANK',
    marker: 'WORLD_SIZE',
    size: ['WORLD_SIZE'],
    localRank: ['LOCAL_RANK'],
    run: [],
    daemons: [],
  },
];

/** The first that is set names the job. */
export const jobVariables = ['SLURM_JOB_ID', 'PBS_JOBID', 'LSB_JOBID', 'FLUX_JOB_ID'];
