// The machine's ROCm and GPUs, and with them what a run will record.
import { existsSync } from 'node:fs';
import { installed } from '../../aggregator/commands/vocabulary.ts';
import { isKnown, type Rocm, type Variables } from '../rocm/installation.ts';
import { type Gpu, probe } from '../rocm/probe.ts';
import { countGpus } from '../rocm/topology.ts';
import type { Finding } from './finding.ts';

export interface GpuFindings {
  findings: Finding[];
  recorded: string;
  /** A HIP program can be run and traced here. */
  usable: boolean;
}

const always = 'MPI and RCCL calls, ROCTx ranges';

export async function describeGpus(rocm: Rocm | null, variables: Variables): Promise<GpuFindings> {
  const text = rocm
    ? `${rocm.release ?? 'release unknown'} (${rocm.root})`
    : 'none found; set ROCM_PATH if there is one';
  const findings: Finding[] = [{ subject: 'ROCm', text }];
  const count = countGpus(variables).usable;
  if (!rocm?.sdk) {
    if (rocm) findings.push({ subject: 'SDK', text: 'this ROCm has no rocprofiler-sdk' });
    const nvidia = existsSync('/proc/driver/nvidia/gpus') && existsSync(installed('dist/librocprof-hpc-cupti.so'));
    findings.push({ subject: 'GPUs', text: `${count || 'no'} AMD${nvidia ? ", and NVIDIA's driver" : ' GPUs'}` });
    const gpus = nvidia ? 'NVIDIA kernels and copies through CUPTI' : 'no GPU kernels or copies';
    return { findings, recorded: `${always}; ${gpus}`, usable: false };
  }

  const { version = rocm.sdk.version, gpus, failure } = await probe(rocm.sdk, variables, false);
  const known = isKnown({ ...rocm.sdk, version });
  const sdk = `rocprofiler-sdk ${version ?? 'of unknown version'} (${rocm.sdk.path})`;
  const broken = Boolean(failure) && known;
  findings.push(
    { subject: 'SDK', text: broken ? `${sdk} cannot be used: ${failure}` : sdk, failed: broken },
    { subject: 'GPUs', text: gpus ? listGpus(gpus) : `${count || 'no'} AMD GPUs` },
  );
  const recorded = known
    ? `${always}, kernels, memory copies, and the HIP calls that block on the GPU`
    : `${always}; kernels and memory copies through the site's rocprofv3, with rocprof-hpc after the launcher`;
  return {
    findings,
    recorded: broken ? `${always}; no GPU kernels or copies` : recorded,
    usable: (gpus?.length ?? count) > 0,
  };
}

function listGpus(gpus: Gpu[]): string {
  const kindOf = ({ name, product }: Gpu): string => (product ? `${product} (${name})` : name);
  const kinds = [...new Set(gpus.map(kindOf))];
  const counted = kinds.map((kind) => `${gpus.filter((gpu) => kindOf(gpu) === kind).length} x ${kind}`);
  return counted.join(', ') || 'none that this process may use; on a login node, try srun -n 1 rocprof-hpc doctor';
}
