import { expect, test } from 'vitest';
import { collectiveKernel, isCommunicationKernel, runsRcclOperation } from '../../tables/kernels.ts';
import { ms, summaryOf, traceOf } from '../support/jobs.ts';
import { scratchFolder } from '../support/traces.ts';

test.each([
  'ncclDevKernel_Generic_4(ncclDevKernelArgsStorage<4096ul>)',
  '_Z21ncclDevKernel_GenericP11ncclDevCommmP8ncclWork.kd',
  'ncclSymkDevKernel_AllReduce_AGxLL_R_sum_bf16(ncclSymkDevWorkArgsStorage<4096ul>)',
  'void rcclGenericKernel<1, false>(ncclDevKernelArgsStorage<4096ul>) [clone .kd]',
  'rccl_main_kernel(ncclDevComm*, unsigned long, ncclWork*)',
  'mscclKernel_Sum_half_LL_false',
  'void meta::comms::ddaAllReduceFlatIpc<float, 8, false>(float* const*, float*, unsigned long)',
  '_ZN3dda6common15ddaAllGatherIpcIfLi8ELb0EEEvPKPT_.kd',
])("%s is RCCL's", (name) => {
  expect([isCommunicationKernel(name), runsRcclOperation(name)]).toEqual([true, true]);
});

test.each([
  ['allreduce7(mscclpp::SmChannelDeviceHandle*)', 'MSCCL++', 'allreduce'],
  ['void mscclpp::collective::allgatherFullmesh2<true>(void*)', 'MSCCL++', 'allgather'],
  ['void vllm::cross_device_reduce_1stage<__half, 4>(vllm::RankData*)', 'vLLM', 'allreduce'],
  ['_ZN6sglang26cross_device_reduce_2stageI6__halfLi8EEEvPNS_8RankDataE.kd', 'vLLM', 'allreduce'],
  ['cross_device_reduce_1stage', 'vLLM', 'allreduce'],
  ['void aiter::reduce_scatter_cross_device_store<std::bfloat16_t, 2>(aiter::RankData*)', 'AITER', 'reducescatter'],
  [
    'void quickreduce::allreduce_prototype_twoshot<quickreduce::AllReduceTwoshot<__half>>()',
    'QuickReduce',
    'allreduce',
  ],
  [
    'void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>()',
    'TensorRT-LLM',
    'allreduce',
  ],
  ['void (anonymous namespace)::one_shot_all_reduce_kernel<float, 16, 8>(float**)', 'PyTorch', 'allreduce'],
  ['_ZN12_GLOBAL__N_1L26multimem_all_gather_kernelILi16EEEvPc', 'PyTorch', 'allgather'],
  ['void deep_ep::internode_ll::dispatch<true, false, 7168>(void*)', 'DeepEP', 'alltoallv'],
  ['_ZN7deep_ep6legacy9intranode15notify_dispatchILi8EEEvPKi', 'DeepEP', 'barrier'],
  ['EpCombineIntraNodeKernel_bf16.kd', 'MoRI', 'alltoallv'],
])('%s is a collective of %s: %s', (name, library, operation) => {
  expect(collectiveKernel(name)).toEqual({ library, operation });
  expect([isCommunicationKernel(name), runsRcclOperation(name)]).toEqual([true, false]);
});

test.each([
  ['FusedNcclAllReduce', true],
  ['EpDispatchLowLatencyAsyncSendTransfer_bf16', true],
  ['syncClocks(int*)', false],
  ['incClusterCount', false],
  ['void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)', false],
  ['void flash_fwd_splitkv_combine_kernel<Traits>(Params)', false],
  ['void aiter::local_device_load_rmsnorm<__half, 512, 2>(aiter::RankSignals)', false],
  ['void launch<vllm::cross_device_reduce_args>(int)', false],
  ['dispatch', false],
])('%s cannot be matched, and is communication: %s', (name, communicates) => {
  expect([isCommunicationKernel(name), collectiveKernel(name)]).toEqual([communicates, undefined]);
});

test("the user's own kernels count as communication once they are named", async () => {
  const folder = scratchFolder();
  const trace = traceOf(folder, 0, 1, { gpu_runtime: { backend: 'rocprofiler-sdk', version: '' } });
  trace.add('kernel', { start: 0, end: 30 * ms, name: 'gemm' });
  trace.add('kernel', { start: 30 * ms, end: 40 * ms, name: 'moe::swap(int)', symbol: '_ZN3moe4swapEi.kd' });
  trace.close('exit');
  const computeNs = async (settings = {}) => (await summaryOf(folder, { settings })).ranks[0].compute_ns;
  expect(await computeNs()).toBe(40 * ms);
  expect(await computeNs({ ROCPROF_HPC_COMMUNICATION_KERNELS: 'other|^moe::swap$' })).toBe(30 * ms);
});
