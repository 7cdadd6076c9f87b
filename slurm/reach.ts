// Runs a command beside a rank that is still running, in its job and on its node.
import type { Options } from 'execa';
import type { ProcessInfo } from '../aggregator/commands/vocabulary.ts';
import { type Outcome, runStep } from './commands.ts';
import { componentsOf, findNodes, onEachOf } from './nodes.ts';
import { showJobOf } from './records.ts';

export async function runBeside(info: ProcessInfo, command: string[], options: Options): Promise<Outcome> {
  const [components, [node]] = await Promise.all([showJobOf(info).then(componentsOf), findNodes([info.host])]);
  const component = components.find(({ nodes }) => nodes.has(node.name));
  if (!component) return { stdout: '', complaint: `Slurm does not show its job as running on ${node.name}` };
  return runStep(component.job, [...component.flags, ...onEachOf([node]), ...command], options);
}
