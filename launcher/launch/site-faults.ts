// A user cannot mend the site's defaults, so a wrong one stops no job.
import { tell, UsageError } from '../../aggregator/commands/vocabulary.ts';
import { planLaunch } from './plan.ts';
import { isLaterTask } from './position.ts';

/** Of the variables in `sites`, leaves out those that a refusal names, or else all, if the launch can then go on. */
export async function planDespiteSiteFaults(
  args: string[],
  environment: NodeJS.ProcessEnv,
  sites: string[],
): Promise<string> {
  try {
    return await planLaunch(args, environment);
  } catch (error) {
    if (!(error instanceof UsageError) || sites.length === 0) throw error;
    const named = sites.filter((name) => new RegExp(`\\b${name}\\b`).test(error.message));
    const dropped = named.length > 0 ? named : sites;
    const isKept = (name: string): boolean => !dropped.includes(name);
    const rest = Object.fromEntries(Object.entries(environment).filter(([name]) => isKept(name)));
    const plan = await planDespiteSiteFaults(args, rest, sites.filter(isKept));
    if (!isLaterTask(environment)) tell(`the site's default of ${dropped.join(', ')} is passed over: ${error.message}`);
    return `unset ${dropped.join(' ')}\n${plan}`;
  }
}
