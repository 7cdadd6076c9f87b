// From flags, variables and input files to the variables that the ranks get.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { currentPages } from '../../build/docs.ts';
import { readCommandLine } from '../../launcher/options/command-line.ts';
import { resolvePasses } from '../../launcher/options/passes.ts';
import { findOption, options } from '../../tables/options.ts';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';

const folder = scratchFolder();
const settle = (line, environment = {}) => resolvePasses(environment, readCommandLine(line.split(' ')).request);
const passesOf = (line, environment) => settle(line, environment).map(({ variables }) => variables);

function input(name, text) {
  writeFileSync(join(folder, name), text);
  return `-i ${join(folder, name)}`;
}

describe('flags', () => {
  test.each([
    ['--kernel-trace app -d x', ['app', '-d', 'x']],
    ['-d out -- -odd', ['-odd']],
    ['--pmc A B -s app', ['app']],
    ['--pmc=A,B app', ['app']],
    ['--ompt-trace task sync app all', ['app', 'all']],
    ['-sT -dout -S=no report -s=no', ['report', '-s=no']],
  ])('%s leaves the app its words', (line, command) => {
    expect(readCommandLine(line.split(' ')).command).toEqual(command);
  });

  test.each([
    ['--hsa-trace=No --sys-trace', { ROCPROF_HSA_CORE_API_TRACE: '0', ROCPROF_HIP_COMPILER_API_TRACE: '1' }],
    ['-M -u MSEC', { ROCPROF_DEMANGLE_KERNELS: '0', ROCPROF_STATS_SUMMARY_UNITS: 'msec' }],
    ['-P 1.5:2:0 1:1:1 --collection-period-unit usec', { ROCPROF_COLLECTION_PERIOD: '1500:2000:0;1000:1000:1' }],
    ['--kernel-iteration-range [1, 2, [5-8]] --', { ROCPROF_KERNEL_FILTER_RANGE: '1, 2, 5-8' }],
    ['--pmc A B:device=1 --', { ROCPROF_COUNTERS: 'pmc: A B:device=1', ROCPROF_COUNTER_COLLECTION: '1' }],
    ['--max-trace-size 1.5GB', { ROCPROF_HPC_MAX_TRACE_SIZE: '1500000000' }],
    ['--timeline-budget 1MiB', { ROCPROF_HPC_TIMELINE_BUDGET: '1048576' }],
    ['--profile-mpi-ranks 0-3', { ROCPROF_HPC_RANKS: '0-3' }],
    ['--summary-groups a|b c --', { ROCPROF_STATS_SUMMARY_GROUPS: 'a|b##@@##c' }],
    ['-f csv -f JSON --', { ROCPROF_OUTPUT_FORMAT: 'csv,json' }],
    ['--spread-counters --pmc A B --pmc C --', { ROCPROF_COUNTER_GROUPS: 'pmc: A B\npmc: C', ROCPROF_COUNTERS: '' }],
  ])('%s', (line, expected) => {
    expect(passesOf(line)).toMatchObject([expected]);
  });

  test('win over a file, and that over a variable; formats add up', () => {
    const file = input('order.yml', 'jobs:\n- {output_file: file, output_directory: file, output_format: json}');
    const environment = { ROCPROF_OUTPUT_PATH: 'v', ROCPROF_OUTPUT_FILE_NAME: 'v', ROCPROF_OUTPUT_FORMAT: 'csv;otf2' };
    expect(passesOf(`-d flag ${file}`, environment)).toEqual([
      { ROCPROF_OUTPUT_PATH: 'flag', ROCPROF_OUTPUT_FILE_NAME: 'file', ROCPROF_OUTPUT_FORMAT: 'csv,otf2,json' },
    ]);
  });

  test('read the same when an outer rocprof-hpc has turned them into variables', () => {
    const [outer] = passesOf('-s -M -P 1:2:3 --pmc A B -f csv --kernel-iteration-range 1 4-5 --max-trace-size 1M');
    expect(passesOf('app', outer)).toEqual([outer]);
  });

  test('that do nothing here say so, as do stray variables', () => {
    const [{ notices }] = settle('--perfetto-buffer-size 9', { ROCPROF_TMPDIR: '/x', ROCPROF_KERNEL_TRAC: '1' });
    expect(notices).toEqual([
      'ROCPROF_KERNEL_TRAC is no variable of this tool, and has no effect; did you mean ROCPROF_KERNEL_TRACE?',
      expect.stringMatching(/^ROCPROF_TMPDIR has no effect.*--stage-dir/),
      expect.stringMatching(/^--perfetto-buffer-size has no effect.*--timeline-budget/),
    ]);
  });

  test.each([
    ['--kernel-trac app', 'unknown option --kernel-trac; did you mean --kernel-trace?'],
    ['-z app', "unknown option -z; see 'rocprof-hpc --help'"],
    ['-d --stats app', '-d needs a value, as in -d DIR'],
    ['--pmc A ./app', '--pmc takes a list, so put -- between it and the program'],
    ['--kernel-trace true -- app', 'write --kernel-trace=true'],
    ['--stats=maybe', "--stats: 'maybe' is neither yes nor no"],
    ['-o %rnak%', '-o: %rnak% is no path key; did you mean %rank%?'],
    ['-d %hostname/x', '-d: %hostname is no path key; did you mean %hostname%?'],
    ['--ranks 3-1', "--ranks: '3-1' will not do; give ranks such as 0-3,64"],
    ['--kernel-iteration-range 9-3 --', "'9-3' will not do"],
    ['--kernel-include-regex a(', "'a(' is no regular expression (unterminated group)"],
    ['-f xml --', "'xml' will not do; give one of csv, json"],
    ['--pid 7', '--pid is not supported. A running process cannot be attached to.'],
    ['--mpi-world-rank-variable R', 'give both'],
  ])('%s is refused', (line, message) => {
    expect(() => settle(line)).toThrow(message);
  });
});

describe('input files', () => {
  const counted = (counters, pass, more = {}) => ({
    ROCPROF_COUNTERS: `pmc: ${counters}`,
    ROCPROF_COUNTER_COLLECTION: '1',
    ROCPROF_OUTPUT_PATH: `rocprof-hpc-%job%/${pass}`,
    ...more,
  });

  test("in text, with the older tools' lines, as an editor on Windows saves it", () => {
    const text =
      '\ufeff# pmc: OLD\r\nPMC : A, B # two\r\n\r\n\tpmc:C\r\nrange: 3 : 9\r\ngpu: 0 1\r\nkernel: gemm axpy\r\ngpu:';
    const filters = {
      ROCPROF_HPC_DISPATCH_RANGE: '3:9',
      ROCPROF_HPC_COUNTER_GPUS: '0 1',
      ROCPROFILER_KERNEL_FILTER: 'gemm axpy',
    };
    expect(passesOf(input('old.TXT', text))).toEqual([
      counted('A B', 'pmc_1', filters),
      counted('C', 'pmc_2', filters),
    ]);
  });

  test('in YAML and JSON alike', () => {
    const shared = { ROCPROF_TRUNCATE_KERNELS: '1', ROCPROF_KERNEL_FILTER_RANGE: '1, 5-8' };
    const job = { truncate_kernels: true, kernel_iteration_range: '[1, [5-8]]', kernel_exclude_regex: null };
    const json = JSON.stringify(
      {
        jobs: [
          { pmc: ['A', 'B'], ...job },
          { pmc: ['C'], ...job },
        ],
      },
      null,
      '\t',
    );
    const yaml =
      'jobs:\n  - &first\n    pmc: A B\n    Truncate-Kernels: on\n    kernel_iteration_range: [1, [5-8]]\n  - <<: *first\n    pmc: [C]';
    for (const file of [input('jobs.json', json), input('jobs.yaml', yaml)]) {
      expect(passesOf(file)).toEqual([counted('A B', 'pass_1', shared), counted('C', 'pass_2', shared)]);
    }
  });

  test('with groups of counters make one run', () => {
    const file = input('groups.yaml', 'jobs:\n- pmc_groups: [[A, B], [C]]\n  pmc_group_interval: 4');
    expect(passesOf(file)).toEqual([
      {
        ROCPROF_COUNTER_GROUPS: 'pmc: A B\npmc: C',
        ROCPROF_COUNTER_GROUPS_INTERVAL: '4',
        ROCPROF_COUNTER_COLLECTION: '1',
      },
    ]);
  });

  test.each([
    ['a.txt', 'pmc: A\npcm: B', "a.txt:2: 'pcm: B' is no pmc:, kernel:, range: or gpu: line"],
    ['b.txt', '\npmc: A:device=x', "b.txt:2: 'A:device=x' will not do"],
    ['c.txt', 'pmc: A\nrange: 9:3', "c.txt:2: '9:3' will not do"],
    ['d.txt', '# pmc: A', 'd.txt names no counter'],
    ['e.txt', Buffer.from('pmc: A', 'utf16le'), 'save it as UTF-8'],
    [
      'a.yml',
      'jobs:\n- pmc: [A]\n  kernel_trac: true',
      "a.yml:3: unknown key 'kernel_trac'; did you mean kernel_trace?",
    ],
    ['b.yml', 'jobs:\n- pmc: [A]\n  kernel_include_regex: "["', "b.yml:3: kernel_include_regex: '[' is no regular"],
    ['c.yml', 'jobs:\n- pmc: [A]\nstats: true', 'c.yml:3: stats is outside the jobs'],
    ['d.yml', 'jobs:\n- pmc: &a [*a]', 'd.yml:2: *a names nothing above it'],
    ['e.yml', 'jobs:\n- pmc: [A]\n  pmc_groups: [[B]]', 'e.yml:3: pmc_groups) clash'],
    ['a.json', '{"jobs": [\n{"pmc": ["A"}]}', 'a.json:2: '],
    ['b.json', '[]', 'b.json has no list of jobs'],
    ['a.cfg', 'pmc: A', 'end that in .txt, .yaml or .json'],
  ])('%s is refused', (name, text, message) => {
    expect(() => settle(input(name, text))).toThrow(message);
  });
});

describe('the command', () => {
  const empty = scratchFolder();

  test.each([
    ['--nonsense true', 2, 'unknown option --nonsense'],
    ['--stats', 2, 'name a program to profile'],
    ['-d out report', 2, 'a command must be the first word'],
    ['reprot out', 2, "'reprot' is neither a program on PATH nor a command"],
    ['-i absent.txt true', 1, 'cannot read absent.txt'],
    ['report', 2, "missing required argument 'path'"],
    ['report . --jsno', 2, '--json'],
    ['report . --time soon', 2, "--time: 'soon' will not do"],
    ['report . --output-format xml', 2, "'xml' will not do"],
    ['report . --stats=no', 1, 'no trace in'],
  ])('answers `%s` with one line', async (line, status, message) => {
    const { stdout, stderr, exitCode } = await cli(line.split(' '), { cwd: empty });
    expect([stdout, stderr.split('\n'), exitCode]).toEqual(['', [expect.stringContaining(message)], status]);
  });

  test('checks a variable like a flag', async () => {
    const { stderr, exitCode } = await cli(['true'], { env: { ROCPROF_OUTPUT_PATH: '%jbo%' } });
    expect([stderr, exitCode]).toEqual([expect.stringContaining('ROCPROF_OUTPUT_PATH: %jbo% is no path key'), 2]);
  });

  test('has every flag, the commands and examples in its help', async () => {
    const { stdout } = await cli(['--help']);
    for (const { flag } of options.filter((option) => option.flag)) expect(stdout).toContain(`--${flag}`);
    expect(stdout).toMatch(/Examples:.*^ {2}report +Merge/ms);
  });
});

test('the table names nothing twice, and implies only what it has', () => {
  const names = options
    .flatMap(({ flag, short, aliases = [], variable }) => [flag, short, variable, ...aliases])
    .filter(Boolean);
  expect(names).toEqual([...new Set(names)]);
  expect(options.flatMap(({ implies = [] }) => implies).filter((flag) => !findOption(flag))).toEqual([]);
});

test.each(currentPages())('%s is as `npm run docs` writes it', (path, text) => {
  expect(text).toMatch(/<!-- npm run docs -->\n\n(### |\| )/);
  expect(readFileSync(path, 'utf8')).toBe(text);
});
