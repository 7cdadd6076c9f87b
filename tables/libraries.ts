// Whose code is not the app's own: the system's, and that of the libraries through which apps compute and communicate.
// An app's own shared libraries and installed packages are in none of these lists.

const words = (text: string): string => text.trim().split(/\s+/).join('|');

/** Files named `lib` and one of these, then a suffix that does not go on with a letter. */
const sharedLibraries = words(`
  rocprof-hpc mvec pthread gcc stdc\\+\\+ c\\+\\+(abi)? unwind zstd lzma numa hwloc event ffi python jemalloc tcmalloc
  gfortran quadmath flang(rti)? pgmath ifcore(mt)? imf svml intlc craymath craymp gomp omp(target)? iomp tbb(malloc)?
  mpi(ch|cxx|fort|chcxx|chfort|f77|f90)? open-pal open-rte mca pmix? pals uc[cmpst] fabric psm cxi ibverbs mlx xpmem hcoll
  boost_mpi caf_(open)?mpi(ch)? [nr]ccl (roc|nv)shmem amdhip hsa(kmt)? amd_comgr drm roctx roctracer rocprofiler cupti
  (hip|roc|cu)(blas|blaslt|blasLt|fft|solver|sparse|rand|rtc|dnn) MIOpen cuda(rt)? nvidia
  (open|flexi|c)?blasp? blis lapacke? scalapack blacs sci mkl fftw3[flq]? elpa hdf p?netcdff? adios
  petsc slepc HYPRE [cdsz]?mumps superlu (par)?metis (pt)?scotch trilinos kokkos(core|containers|kernels)?
  torch c10 gloo xla tensorflow`);

const pythonPackages = words(`
  mpi4py petsc4py slepc4py numpy scipy pandas h5py numba cupy torch torchvision triton jax jaxlib jax_\\w+ flax optax
  tensorflow keras horovod deepspeed accelerate lightning\\w* pytorch_lightning nvidia tqdm`);

/** Of Python's own, those that are common in a training job's stacks. */
const standardModules = words(`
  asyncio collections concurrent contextlib copy ctypes dataclasses enum functools importlib inspect json logging multiprocessing
  os pathlib pickle queue random re runpy selectors socket subprocess threading typing warnings weakref`);

/** Stands for the file of a framework's operator, in stacks that have no function of the app's. */
export const operatorModule = '(operators)';

/** What feeds a model with batches, by the path of its source or the name of its range. */
export const inputLibraries = /torch\/utils\/data\/|tensorflow\/python\/data\/|nvidia\/dali\/|enumerate\(DataLoader\)/;

/** What can stand between a GPU call and our record of it. */
export const profilingModules = /(^|\/)lib(rocprof-hpc|rocprofiler-sdk|cupti)[^/]*$/;

/** By the path of a binary or of Python's source. */
export const libraryModules = [
  new RegExp(`(^|/)lib(${sharedLibraries})(?![A-Za-z])[^/]*\\.so[^/]*$`),
  /(^|\/)lib(c|m|dl|rt|z|f|u|fi)(-[\d.]+|-[\da-f]{8})?\.so[^/]*$/,
  /(^|\/)(ld-[^/]*\.so[^/]*|linux-vdso[^/]*|\[vdso\]|mca_\w+\.so|python[\d.]*[td]?)$/,
  new RegExp(`/(site|dist)-packages/(${pythonPackages})(\\.libs|-[^/]*\\.egg)?/`),
  // PyTorch's profiler leaves out the folder that a module was imported from.
  new RegExp(`^((${pythonPackages}|${standardModules})/|(${standardModules})\\.py$)`),
  // These are often built in place, or lie on PYTHONPATH. A folder's name alone could be the app's.
  /\/(mpi4py\/MPI\.|(petsc|slepc)4py\/lib\/|jax\/_src\/|jaxlib\/|torch\/(_\w+[./]|(autograd|cuda|distributed|lib|nn|optim|utils)\/))/,
  /\/lib(64)?\/python\d\.\d+t?\/(?!(site|dist)-packages\/)|^<frozen /,
  /\/torchinductor_[^/]*\/|^<eval_with_key>|^<__array_function__ /,
];

/** Code that was linked or inlined into the app, by the path of its source... */
export const librarySources =
  /^\/usr\/include\/(c\+\+|[\w-]+\/(bits|c\+\+))\/|\/include\/(c\+\+|hip|thrust|rocprim|boost)\//;

/** ...or by its function's name. */
export const libraryFunctions = new RegExp(
  `^(${words('std __gnu_cxx MPI boost thrust Kokkos RAJA c10d? torch')})::|` +
    `^(${words('_start$ __libc_ _gfortran_ GOMP_ __kmp P?MPIX?_[A-Z] MPI[DR][A-Z]*_ ompi_ mpi_f08\\w*:: Petsc[A-Z] hypre_ HYPRE_')})`,
);

const modulesNamed = (names: string, others: string): RegExp =>
  new RegExp(`(^|/)(lib(${words(names)})(?![A-Za-z])[^/]*\\.so[^/]*|${words(others)})$`);

/** What the frames of a library mean in a sample. */
export const moduleRoles = {
  /** Ours. What lies inside it is the time of a recorded call. */
  recorder: /(^|\/)librocprof-hpc(?!-rocprofiler)[^/]*$/,
  /** They start threads, and make the system calls. */
  system: modulesNamed('c dl rt pthread gcc stdc\\+\\+ c\\+\\+(abi)?', 'ld-[^/]*\\.so[^/]* linux-vdso[^/]* \\[vdso\\]'),
  interpreter: modulesNamed('python', 'python[\\d.]*[td]?'),
  /** These three do none of the app's work: they hand it out, and poll while they wait. */
  threading: modulesNamed('gomp omp iomp craymp nvomp tbb', 'libgomp-\\w+\\.so[^/]*'),
  network: modulesNamed(
    'mpi(ch|cxx|fort)? open-pal open-rte mca pmix? event pals uc[cmpst] fabric psm cxi ibverbs mlx hcoll [nr]ccl gloo',
    'mca_\\w+\\.so',
  ),
  /** Our ROCm back end stands in HIP's dispatch table, between frames of the runtime. */
  gpu: modulesNamed(
    'amdhip hsa(kmt)? drm rocprofiler roctracer cuda(rt)? cupti',
    'libnvidia-[^/]* librocprof-hpc-rocprofiler\\.so',
  ),
};

/** Their work is to read and write files, so all time inside them is I/O. */
export const ioModules =
  /(^|\/)lib(hdf5|p?netcdff?|adios2?)(?![A-Za-z])[^/]*\.so[^/]*$|\/(site|dist)-packages\/(h5py|netCDF4)\//;

/** The system's functions in which a thread waits for work, or for another thread or process. */
export const waitingFunctions = new RegExp(
  `^(_*GI)?_*(libc_|new_)?(${words(`
    pthread_(cond|mutex|rwlock|barrier|spin|join|clockjoin|timedjoin)\\w* sem_\\w*wait\\w* futex\\w* lll_\\w+ syscall sched_yield
    p?poll p?select epoll_p?wait2? accept4? wait(pid|id|[34])? pause sig(suspend|wait|waitinfo|timedwait)`)})(@.*)?$`,
);
