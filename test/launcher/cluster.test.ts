// Both forms across the nodes of a real Slurm cluster.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { roctxInclude, standInRoctx } from '../stand-ins/roctx/index.ts';
import { rocprofHpc, summaryOf } from '../support/cli.ts';
import { describeOnCluster, miniCluster } from '../support/cluster.ts';
import { compile, mpiNamed } from '../support/mpi.ts';
import { scratchFolder } from '../support/traces.ts';
import { infosIn, oddInstall, oddName, ranksIn, sumWith, writeScript, writtenSummary } from './support.ts';

const [openmpi4, mpich5] = [mpiNamed('openmpi4'), mpiNamed('mpich5')];
const places = (folder) => infosIn(folder).map(({ rank, host }) => `${rank}@${host}`);

describeOnCluster('launching across nodes', (cluster) => {
  const srun = ['srun', '-N2', '-n2', '--mpi=pmix'];

  test('around srun, the merge finds the folder of a job whose id only the ranks knew', async () => {
    const cwd = scratchFolder();
    const result = await cluster.run([rocprofHpc, 'srun', '-N3', '-n3', '--mpi=pmix', await sumWith(openmpi4)], {
      cwd,
    });
    expect(result).toMatchObject({ stdout: 'sum 3', exitCode: 0 });
    const summary = writtenSummary(join(cwd, `rocprof-hpc-${infosIn(cwd)[0].job}`));
    expect(summary.nodes.map(({ host }) => host)).toEqual(['node1', 'node2', 'node3']);
  });

  test.each([[[]], [['-d', 'out']]])('srun --bcast runs a copy of the front, with the options %j', async (options) => {
    const cwd = scratchFolder();
    const command = [...srun, '--bcast=/tmp/', rocprofHpc, ...options, await sumWith(openmpi4)];
    expect(await cluster.run(command, { cwd })).toMatchObject({ stdout: 'sum 1', exitCode: 0 });
    expect(places(cwd)).toEqual(['0@node1', '1@node2']);
  });

  test('a script in the working folder runs by its bare name, and its own LD_PRELOAD loses no trace', async () => {
    const cwd = scratchFolder();
    writeScript(cwd, 'wrapper', 'export LD_PRELOAD=libm.so.6; "$@"');
    const command = [...srun, rocprofHpc, 'wrapper', await sumWith(openmpi4)];
    expect(await cluster.run(command, { cwd })).toMatchObject({ stdout: 'sum 1', exitCode: 0 });
    expect(places(cwd)).toEqual(['0@node1', '1@node2']);
  });

  test('odd letters in every path work around srun, inside it with staging, in a template and in a merge across nodes', async () => {
    const { cwd, front, app } = oddInstall(await sumWith(openmpi4));
    const inFolder = async (command, options) => {
      const result = await cluster.run(command, { cwd, ...options });
      expect(result.exitCode, result.stderr).toBe(0);
      return result.stdout;
    };
    await inFolder([front, '-d', `around ${oddName}`, ...srun, app]);
    await inFolder([...srun, front, '-d', oddName, '--stage-dir', `/tmp/${oddName}`, app]);
    await inFolder([front, 'report', oddName, '--distributed=2']);
    const input = await inFolder([
      front,
      'template',
      'mpi',
      '-N2',
      '--tasks-per-node=1',
      '--srun=--mpi=pmix',
      '--',
      app,
    ]);
    const job = await inFolder(['sbatch', '--parsable', '--wait'], { input });
    for (const folder of [`around ${oddName}`, oddName, `rocprof-hpc-${job}`]) {
      expect(writtenSummary(join(cwd, folder)).ranks, folder).toHaveLength(2);
    }
  });

  test.skipIf(!mpich5)(
    "inside srun with options, MPICH 5 keeps PMI's descriptor, and one rank gives notices",
    async () => {
      const cwd = scratchFolder();
      const command = ['srun', '-N2', '-n2', '--mpi=pmi2', rocprofHpc, '--process-sync', await sumWith(mpich5)];
      const { stdout, stderr } = await cluster.run(command, { cwd });
      expect([stdout, stderr.match(/has no effect/g).length, places(cwd)]).toEqual([
        'sum 1',
        1,
        ['0@node1', '1@node2'],
      ]);
    },
  );

  test("srun --export forwards ours and the user's own, but no more", async () => {
    const cwd = scratchFolder();
    const app = writeScript(cwd, 'app', `echo "$SECRET/$LD_PRELOAD/$1"; exec ${await sumWith(openmpi4)}`);
    const launch = (folder, ...words) =>
      cluster.run([rocprofHpc, '-d', folder, ...srun, ...words], { cwd, env: { SECRET: 'x' } });
    const none = await launch('a', '--export=NONE', app, '--export=csv');
    expect(none.stdout).toMatch(/^\/\S*librocprof-hpc.so\/--export=csv$/m);
    const own = await launch('b', '--export', 'ALL,LD_PRELOAD=libm.so.6', app);
    expect(own.stdout).toMatch(/^x\/\S*librocprof-hpc.so:libm.so.6\/$/m);
    for (const folder of ['a', 'b']) expect(ranksIn(join(cwd, folder))).toEqual([0, 1]);
  });

  test('in sbatch --export=NONE, around srun and around mpirun, whose Slurm ranks are stale', async () => {
    const [cwd, sum] = [scratchFolder(), await sumWith(openmpi4)];
    const settings = Object.entries(cluster.env).map(([name, value]) => `export ${name}='${value}'`);
    const steps = [
      `'${rocprofHpc}' -d a srun --mpi=pmix ${sum}`,
      `SLURM_EXPORT_ENV=ALL '${rocprofHpc}' -d b ${openmpi4.launcher} ${sum}`,
    ];
    const script = writeScript(cwd, 'job', [...settings, 'export PATH', ...steps].join('\n'));
    await cluster.run(['sbatch', '--wait', '-N2', '--ntasks-per-node=1', '--export=NONE', '-o', 'log', script], {
      cwd,
    });
    const log = readFileSync(join(cwd, 'log'), 'utf8');
    for (const name of ['a', 'b']) {
      expect(places(join(cwd, name)), log).toEqual(['0@node1', '1@node2']);
      expect(writtenSummary(join(cwd, name)).missing_ranks).toEqual([]);
    }
  });

  test.concurrent.for([
    ['outside', 0],
    ['between', 1],
    ['inside', 2],
  ])('%s srun and a stand-in torchrun', async ([where, place], { expect }) => {
    const cwd = scratchFolder();
    const worker = await compile(null, 'test/launcher/worker.c', [roctxInclude, await standInRoctx()]);
    const layers = [['srun', '-N2', '-n2'], [installed('test/stand-ins/torchrun/torchrun'), '2'], [worker]];
    const { stderr } = await cluster.run(layers.toSpliced(place, 0, [rocprofHpc]).flat(), { cwd });
    const { job, ranks } = await summaryOf(cwd);
    expect([job.size, ...ranks.map(({ host }) => host)], stderr).toEqual([4, 'node1', 'node1', 'node2', 'node2']);
    expect(stderr.match(where === 'outside' ? /report\.html/g : /rocprof-hpc report/g)).toHaveLength(1);
  });

  test('the shell of srun --pty merges what it launches, and the tasks of a step that it starts do not', async () => {
    const cwd = scratchFolder();
    const launch = `${rocprofHpc} --echo ${installed('test/stand-ins/torchrun/torchrun')} 1 true`;
    const merges = `${launch} | grep -c ROCPROF_HPC_WRAPPED`;
    const shell = writeScript(cwd, 'shell', `${merges} >own\nsrun --overlap bash -c '${merges}' >inner`);
    // srun itself needs a terminal, which `script` gives it.
    await cluster.run(['script', '-qec', `srun -n2 --pty sh -c '[ $SLURM_PROCID = 1 ] || ${shell}'`, '/dev/null'], {
      cwd,
    });
    expect(['own', 'inner'].map((name) => readFileSync(join(cwd, name), 'utf8'))).toEqual(['1\n', '0\n0\n']);
  });

  test.skipIf(!mpich5).each(['-genvnone', '-envlist MINE'])(
    "over ssh, MPICH's %s withholds the user's variables and not ours",
    async (flag) => {
      const cwd = scratchFolder();
      const app = writeScript(cwd, 'app', `echo "<$SECRET>"; exec ${await sumWith(mpich5)}`);
      const remote = ['-launcher', 'rsh', '-launcher-exec', writeScript(cwd, 'rsh', `exec ${miniCluster} rsh "$@"`)];
      const launch = [
        mpich5.launcher,
        ...remote,
        '-localhost',
        'head',
        '-hosts',
        'node1',
        ...flag.split(' '),
        '-n',
        '1',
        app,
      ];
      const command = [miniCluster, 'login', rocprofHpc, '-d', 'a=b c', ...launch];
      const { stdout, stderr } = await cluster.run(command, { cwd, env: { MINE: 'x', SECRET: 'y' } });
      expect([stdout, places(join(cwd, 'a=b c'))], stderr).toEqual(['<>\nsum 0', ['0@node1']]);
    },
  );

  const agents = {
    openmpi4: ['--mca', 'plm_rsh_agent', `${miniCluster} rsh`, '--mca', 'plm_rsh_no_tree_spawn', '1'],
    openmpi5: ['--prtemca', 'plm_ssh_agent', `${miniCluster} rsh`, '--prtemca', 'plm_ssh_no_tree_spawn', '1'],
  };
  const byFlag = () => [['-x', 'MINE', '-x', 'LD_PRELOAD=libm.so.6'], {}];
  const ways = [
    ['openmpi4', '-x', byFlag],
    ['openmpi4', 'a list flag', () => [['--mca', 'mca_base_env_list', 'MINE'], {}]],
    [
      'openmpi4',
      'a list in a file',
      (cwd) => [[], { OMPI_MCA_mca_base_param_files: file(cwd, 'mca_base_env_list = MINE') }],
    ],
    ['openmpi4', 'a tune file', (cwd) => [['--tune', file(cwd, '-x MINE')], {}]],
    ['openmpi5', '-x', byFlag],
  ].filter(([name]) => mpiNamed(name));

  test.each(ways)("over ssh, %s gets our variables beside the user's by %s", async (name, _, arrange) => {
    const [cwd, mpi] = [scratchFolder(), mpiNamed(name)];
    const app = writeScript(cwd, 'app', `echo "$MINE $LD_PRELOAD"; exec ${await sumWith(mpi)}`);
    const [flags, env] = arrange(cwd);
    const launch = [
      mpi.launcher,
      ...agents[name],
      ...flags,
      '-H',
      'node1',
      '-n',
      '1',
      app,
      ':',
      '-H',
      'node2',
      '-n',
      '1',
      app,
    ];
    const command = [miniCluster, 'login', rocprofHpc, '-d', 'a b;c', ...launch];
    const { stdout, stderr } = await cluster.run(command, { cwd, env: { ...env, MINE: 'mine' } });
    expect(stdout, stderr).toMatch(arrange === byFlag ? /^mine \S*librocprof-hpc.so:libm.so.6$/m : /^mine /m);
    expect(places(join(cwd, 'a b;c'))).toEqual(['0@node1', '1@node2']);
  });
});

function file(folder, line) {
  writeFileSync(join(folder, 'parameters'), `${line}\n`);
  return join(folder, 'parameters');
}
