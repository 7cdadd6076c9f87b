// Two files run at a time. The sanitizers' file begins with minutes of compiling at the lowest priority, so the tests
// that measure planted delays run beside it, where they have the cores to themselves.
import { BaseSequencer } from 'vitest/node';

const first = [
  'recorder/sanitizers',
  'waits/late',
  'python/samples',
  'stacks/samples',
  'functions/planted',
  'faults/slow',
  'mpi/polling',
];

export class MeasuringFirst extends BaseSequencer {
  async sort(files) {
    const placeOf = ({ moduleId }) => first.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`)) >>> 0;
    return (await super.sort(files)).sort((a, b) => placeOf(a) - placeOf(b));
  }
}
