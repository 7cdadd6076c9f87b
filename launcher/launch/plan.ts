// From a command line to shell code for bin/rocprof-hpc, in which "$@" is still the whole command line. The app's
// words never pass through here, so they keep their bytes.
import { maskCommand, maskVariables } from '../../aggregator/commands/secrets.ts';
import { quote, release, tell, UsageError } from '../../aggregator/commands/vocabulary.ts';
import { isOn } from '../../tables/switches.ts';
import { readCommandLine } from '../options/command-line.ts';
import { resolvePasses } from '../options/passes.ts';
import { lastOf } from '../options/request.ts';
import { checkedSwitch } from '../options/values.ts';
import { listAvailable } from '../rocm/index.ts';
import { isLaterTask, isLauncher, startsMpiOnlyOnce } from './position.ts';
import { prepareRun, type Run } from './run.ts';
import { exportsOf, rewriteCommand } from './shell.ts';

export async function planLaunch(args: string[], environment: NodeJS.ProcessEnv): Promise<string> {
  const { request, command } = readCommandLine(args);
  const isAsked = (flag: string): boolean => {
    const given = lastOf(request, flag);
    return given !== undefined && checkedSwitch(given);
  };
  if (isAsked('help')) return 'rhpc_exec_node command.js --help';
  if (isAsked('version')) return print(`rocprof-hpc ${release()}\n`);
  if (isAsked('doctor')) return 'rhpc_exec_node command.js doctor';
  const start = [
    `shift ${args.length - command.length}`,
    'rhpc_check_program "$1"',
    `set -- "$rhpc_program" "\${@:2}"`,
  ];
  const disable = { values: [environment.ROCPROF_HPC_DISABLE || 'no'], origin: 'ROCPROF_HPC_DISABLE' };
  if (command.length > 0 && checkedSwitch(disable)) return [...start, 'exec "$@"'].join('\n');

  const passes = resolvePasses(environment, request);
  if (isAsked('list-avail')) return print(await listAvailable({ ...process.env, ...passes[0].variables }));
  if (command.length === 0) throw new UsageError("name a program to profile, or a command; see 'rocprof-hpc --help'");
  if (passes.length > 1 && !isLauncher(command) && startsMpiOnlyOnce(environment)) {
    throw new UsageError(
      `this launcher cannot start MPI again for each of ${passes.length} passes; put rocprof-hpc before it, or add --spread-counters`,
    );
  }
  const quiet = isLaterTask(environment);
  if (!quiet) for (const notice of new Set(passes.flatMap(({ notices }) => notices))) tell(notice);

  // Every pass is checked before the first one starts.
  const runs: Run[] = [];
  for (const pass of passes) runs.push(await prepareRun(pass, command, environment, quiet || runs.length > 0));
  const echo = runs.map((run) => describe(run, command)).join('\n');
  if (isAsked('echo')) return print(echo);
  if (!quiet && ['env', 'config'].includes(passes[0].variables.ROCPROF_LOG_LEVEL)) process.stderr.write(echo);
  return [...start, ...(runs.length === 1 && !runs[0].merges ? become(runs[0]) : supervise(runs))].join('\n');
}

function become(run: Run): string[] {
  return [...exportsOf(run.variables), ...rewriteCommand(run.prefix, run.edits), 'exec "$@"'];
}

/** A pass that fails is merged all the same. */
function supervise(runs: Run[]): string[] {
  return runs.flatMap((run) => [
    `rhpc_pass() {\n${become(run).join('\n')}\n}`,
    `rhpc_beside() {\n${exportsOf(run.variables).join('\n')}\nrhpc_exec_node command.js "$@"\n}`,
    ...(run.merges && !isOn(run.variables.ROCPROF_HPC_NO_WATCH) ? ['rhpc_start_watch'] : []),
    'rhpc_supervise rhpc_pass "$@"',
    'rhpc_status=$?',
    'rhpc_stop_watch',
    ...(run.merges ? ['rhpc_supervise rhpc_beside --after-launch "$1" "$rhpc_status"'] : []),
    'rhpc_stop_unless_well "$rhpc_status"',
  ]);
}

function describe({ variables, prefix, edits }: Run, command: string[]): string {
  const words = [...prefix, ...command.flatMap((word, index) => edits.get(index) ?? word)];
  return `${[...exportsOf(maskVariables(variables)).sort(), maskCommand(words).map(quote).join(' ')].join('\n')}\n`;
}

function print(text: string): string {
  return `printf %s ${quote(text)}`;
}
