// Builds the stand-in RCCL. A library's path serves as the flag that links it.
import { statSync } from 'node:fs';
import { installed } from '../../../aggregator/base/installation.ts';
import { compile } from '../../support/mpi.ts';

export const rcclInclude = `-I${installed('test/stand-ins/rccl')}`;

export function standInRccl() {
  return compile(null, 'test/stand-ins/rccl/rccl.cc', ['-std=c++17', '-shared', '-fPIC']);
}

export async function standInRcclBackEnd() {
  const includes = [`-I${installed('native')}`, `-I${installed('dist/generated')}`];
  const rebuildWithHost = `-DHOST_CHANGED=${statSync(installed('native/backend/host.h')).mtimeMs}`;
  const flags = ['-std=c++17', '-shared', '-fPIC', rebuildWithHost, ...includes, await standInRccl()];
  return compile(null, 'test/stand-ins/rccl/back-end.cc', flags);
}
