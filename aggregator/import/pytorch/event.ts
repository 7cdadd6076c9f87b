// An event in Chrome's trace format, as PyTorch's profiler (Kineto) writes it.
import { Api } from '../../../tables/records.ts';
import type { Stamp } from '../capture.ts';
import type { CollectiveArguments } from './arguments.ts';

export interface Event {
  ph?: string;
  cat?: string;
  name?: string;
  pid?: number | string;
  tid?: number | string;
  ts: Stamp;
  dur?: number;
  args?: CollectiveArguments & {
    /** These two come from tools that join files. */
    rank?: number;
    pid_raw?: number;
    name?: string;
    correlation?: number;
    device?: number;
    stream?: number;
    bytes?: number;
    grid?: number[];
    block?: number[];
    'shared memory'?: number;
    'registers per thread'?: number;
  };
}

// Categories with capitals are those of PyTorch 1.
export const callApis = new Map<string | undefined, number>([
  ['cpu_op', Api.framework],
  ['Operator', Api.framework],
  ['user_annotation', Api.pushedRange],
  ['cuda_runtime', Api.hipRuntime],
  ['cuda_driver', Api.hipRuntime],
  ['Runtime', Api.hipRuntime],
]);
export const kernelCategories = new Set<string | undefined>(['kernel', 'Kernel']);
export const copyCategories = new Set<string | undefined>(['gpu_memcpy', 'gpu_memset', 'Memcpy', 'Memset']);

export const isOnHost = ({ cat }: Event): boolean => callApis.has(cat);
export const isOnGpu = ({ cat }: Event): boolean => kernelCategories.has(cat) || copyCategories.has(cat);
