// Builds the stand-in ROCTx libraries. A library's path serves as the flag that links it.
import { installed } from '../../../aggregator/base/installation.ts';
import { compile } from '../../support/mpi.ts';

export const roctxInclude = `-I${installed('test/stand-ins/roctx')}`;

/** `libroctx64` has symbol versions and cannot pause; `librocprofiler-sdk-roctx` has none and can. */
export function standInRoctx(library = 'librocprofiler-sdk-roctx') {
  const versions = `-Wl,--version-script=${installed('test/stand-ins/roctx/libroctx64.map')}`;
  return compile(null, 'test/stand-ins/roctx/roctx.c', [
    '-shared',
    '-fPIC',
    ...(library === 'libroctx64' ? [versions] : []),
  ]);
}
