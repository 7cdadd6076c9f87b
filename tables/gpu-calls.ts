// Which calls of HIP and CUDA may keep the host until the GPU has caught up, by a part of their names.
export const blockingGpuCalls = {
  always: ['Synchronize', 'Memcpy'],
  unlessAsync: ['Memset', 'Free'],
};
