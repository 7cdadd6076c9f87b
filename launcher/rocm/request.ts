// What the options ask of the GPU.

import { findOption, options, settingOf } from '../../tables/options.ts';
import { isOn } from '../../tables/switches.ts';
import type { Variables } from './installation.ts';

/** The domains that need a GPU back end. The preloaded library records RCCL and markers by itself. */
export const gpuDomains = options
  .flatMap(({ variable, use }) => (variable?.endsWith('_TRACE') && !use ? variable : []))
  .filter((variable) => !/^ROCPROF_(HPC|RCCL|MARKER)_/.test(variable));

/** A switch that is on, or any other option that has a value. */
export function isSet(variables: Variables, variable: string): boolean {
  const value = settingOf(variables, variable);
  return findOption(variable)?.value ? value !== '' : isOn(value);
}

export function nameOf(variable: string): string {
  const flag = findOption(variable)?.flag;
  return flag ? `--${flag}` : variable;
}

export function wantsCounters(variables: Variables): boolean {
  return Boolean(variables.ROCPROF_COUNTERS || variables.ROCPROF_COUNTER_GROUPS);
}

/** The variables of the options given that only the site's rocprofv3 can carry out. */
export function onlyRocprofv3(variables: Variables): string[] {
  return options
    .flatMap(({ variable, use }) => (variable && use === 'rocprofv3' && isSet(variables, variable) ? variable : []))
    .filter((variable) => !(variable === 'ROCPROF_HPC_REPLAY_MODE' && variables[variable] === 'application'));
}

export function gpuOptionsGiven(variables: Variables): string[] {
  const named = [...gpuDomains, 'ROCPROF_COUNTERS', 'ROCPROF_COUNTER_GROUPS', 'ROCPROF_HPC_KOKKOS_TRACE'];
  const backend = /^rocprof/.test(variables.ROCPROF_HPC_GPU_BACKEND ?? '') ? ['ROCPROF_HPC_GPU_BACKEND'] : [];
  const given = named.filter((variable) => variables[variable] && isSet(variables, variable));
  return [...new Set([...backend, ...given, ...onlyRocprofv3(variables)])];
}
