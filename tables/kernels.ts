// Which kernels are communication, by their names, mangled or not. Live and imported traces are both read by it.

/** The options of a report, by variable. */
type Settings = Readonly<Record<string, string>>;

/** A kernel that every member of a group runs for one operation, so that the members' kernels end together. */
export interface CollectiveKernel {
  library: string;
  /** A key of tables/operations.ts. Absent in RCCL's, whose call or name tells. */
  operation?: string;
}

const rccl: CollectiveKernel = { library: 'RCCL' };

/** By the function's name with its namespaces. The first that fits counts. */
const collectiveKernels: readonly [pattern: RegExp, kernel: CollectiveKernel][] = [
  [/^(?:[nr]ccl(?:Dev|Symk?Dev|Generic)?Kernel|mscclKernel|rccl_main_kernel)/, rccl],
  [/(?:^|::)dda(?:AllReduce|AllGather|ReduceScatter|AllToAll)/, rccl],
  ...rows('MSCCL++', {
    allreduce: /^mscclpp::.*\ballreduce\w*$/,
    allgather: /^mscclpp::.*\ballgather\w*$/,
    unknown: /^mscclpp::executionKernel$/,
  }),
  ...rows('AITER', {
    allreduce: /^aiter::(?:cross_device_reduce|allreduce_fusion_kernel|allReduceQuant)/,
    reducescatter: /^aiter::reduce_scatter_/,
    allgather: /^aiter::allgather_/,
  }),
  // SGLang and others have copies of it.
  ...rows('vLLM', { allreduce: /\bcross_device_reduce/ }),
  ...rows('QuickReduce', { allreduce: /\ballreduce_prototype_(?:one|two)shot/ }),
  // FlashInfer has these too.
  ...rows('TensorRT-LLM', {
    allreduce: /\ballreduce_fusion_kernel_|\b(?:one|two)[sS]hotAll[rR]educe(?:Fusion)?Kernel$/,
    alltoallv: /\bmoeA2A(?:Dispatch|Combine)Kernel$/,
  }),
  ...rows('PyTorch', {
    allreduce: /\b(?:multimem_)?(?:one|two)_shot_all_reduce_kernel|\bmultimem_all_reduce_kernel$/,
    allgather: /\bmultimem_all_gather_kernel$/,
  }),
  // The second namespace is that of DeepSeek's own traces.
  ...rows('DeepEP', {
    alltoallv: /^(?:deep_ep|dpsk::ep)::.*\b(?:hybrid_)?(?:dispatch|combine)(?:_impl)?$/,
    barrier: /^(?:deep_ep|dpsk::ep)::.*\b(?:notify_dispatch|cached_notify\w*|barrier(?:_impl)?)$/,
  }),
  ...rows('MoRI', { alltoallv: /\bEp(?:Dispatch|Combine)(?:Intra|Inter)Node\w*Kernel/ }),
];

function rows(library: string, patterns: Record<string, RegExp>): [RegExp, CollectiveKernel][] {
  return Object.entries(patterns).map(([operation, pattern]) => [pattern, { library, operation }]);
}

/** These move data or wait for it, but each member ends in its own time. */
const oneSided =
  /^(?:deep_ep|dpsk::ep)::.*\b(?:pp_send|pp_recv|engram_fetch)|\bEp(?:Dispatch|Combine)(?:LowLatencyAsync|Sync)/;

/** RCCL's names at the start of a word, which `syncClocks` is not: its helpers, and kernels that are built on it. */
const libraries = /(?<![A-Za-z])(?:[nr]|ms)ccl|(?:[NR]|Ms)ccl|(?<![A-Z])(?:[NR]|MS)CCL/;

/** `void a::f<int>(int)` and `_ZN1a1fIiEEvi.kd` both give `a::f`. */
function functionIn(name: string): string {
  const mangled = /^_Z(N?)/.exec(name);
  if (!mangled) return name.replace(/^void |\(anonymous namespace\)::/g, '').replace(/[<(].*|\.kd$| \[clone.*/s, '');
  const parts: string[] = [];
  const length = /L?(\d+)/y;
  length.lastIndex = mangled[0].length;
  for (let found = length.exec(name); found; found = mangled[1] ? length.exec(name) : null) {
    const part = name.slice(length.lastIndex, length.lastIndex + Number(found[1]));
    length.lastIndex += part.length;
    if (!part.startsWith('_GLOBAL__N')) parts.push(part);
  }
  return parts.join('::');
}

/** Such kernels can be matched across the ranks by their ends, where no call was recorded. */
export function collectiveKernel(name: string, settings: Settings = {}): CollectiveKernel | undefined {
  const bare = functionIn(name);
  // In MSCCL++'s older kernels, only the parameters name it.
  const qualified = /^all(?:reduce|gather)/.test(bare) && name.includes('mscclpp') ? `mscclpp::${bare}` : bare;
  const known = collectiveKernels.find(([pattern]) => pattern.test(qualified));
  if (known) return known[1];
  const own = settings.ROCPROF_HPC_COMMUNICATION_KERNELS;
  return own && new RegExp(own).test(bare) ? { library: "the app's own", operation: 'unknown' } : undefined;
}

/** A call of RCCL or NCCL launched it, whether or not that call was recorded. */
export const runsRcclOperation = (name: string): boolean => collectiveKernel(name) === rccl;

/** Its time is not computing. */
export function isCommunicationKernel(name: string, settings: Settings = {}): boolean {
  return libraries.test(name) || oneSided.test(functionIn(name)) || collectiveKernel(name, settings) !== undefined;
}

/** CUPTI holds a graph's launch up for about 1 µs a kernel, and the GPU starts on it only then. */
export const slowedByCupti = /^cu(da)?GraphLaunch/;
