import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { layerFaults } from '../../build/layers.ts';
import { scratchFolder } from '../support/traces.ts';

function faultsWith(files) {
  const root = scratchFolder();
  const sound = {
    'docs/architecture.md': readFileSync(installed('docs/architecture.md')),
    'tables/a.ts': '',
    'aggregator/write/html/a.ts': "import { a } from '../../model/a.ts';\nimport '../../../tables/a.ts';",
    'launcher/a.ts': "await import('../aggregator/commands/a.ts');",
    'slurm/a.ts': '',
    'native/mpi/a.cc': '#include "recorder/a.h"\n#include "mpi/a.h"\n#include "records.h"',
    'native/recorder/a.h': '#include "format/a.h"',
  };
  for (const [name, text] of Object.entries({ ...sound, ...files })) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return layerFaults(root);
}

test('imports that climb the ladder pass', () => expect(faultsWith({})).toEqual([]));

test.each([
  ['aggregator/model/a.ts', "import type { A } from '../read/a.ts';", 'imports aggregator/read/a.ts'],
  ['aggregator/read/a.ts', "export { a } from '../../slurm/a.ts';", 'imports slurm/a.ts'],
  ['tables/a.ts', "import { a } from '../aggregator/base/a.ts';", 'imports aggregator/base/a.ts'],
  ['aggregator/extra/a.ts', "import { a } from '../base/a.ts';", 'is in no folder of the map'],
  ['slurm/a.ts', "await import('../aggregator/merge/a.ts');", 'imports aggregator/merge/a.ts: go through'],
  ['native/format/a.h', '#include "mpi/a.h"', 'includes native/mpi/a.h, in a circle of native/format, native/mpi'],
])('%s may not hold %s', (file, text, fault) => {
  expect(faultsWith({ [file]: text })).toContainEqual(expect.stringContaining(`${file} ${fault}`));
});
