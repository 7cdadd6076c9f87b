import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { mustRun } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';
import { writeScript } from './support.ts';

test("a debugger's frames lose their arguments", async () => {
  const bin = scratchFolder();
  const frames = [
    '#0  0x00007f3a in pause () from /lib/libc.so.6',
    '#1  0x00005561 in log_in (tries=3, key=0x7ffd "s3cret) at") at app.c:4',
    "#2  solve (name=name@entry='s3cret', _name=6) at solve.f90:9",
  ];
  writeScript(bin, 'eu-stack', 'exit 1');
  writeScript(bin, 'gdb', `cat <<'END'\n${frames.join('\n')}\nEND`);
  const command = ['sh', installed('launcher/stacks/print-stack.sh'), `${process.pid}`, '9999999999'];
  const { stdout } = await mustRun(command, { env: { PATH: `${bin}:${process.env.PATH}` } });
  expect(stdout.split('\n')).toEqual([
    frames[0],
    '#1  0x00005561 in log_in (...) at app.c:4',
    '#2  solve (...) at solve.f90:9',
  ]);
});
