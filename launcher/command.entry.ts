// Runs a subcommand. Each is a module of commands/, named as the user types it, whose default export describes it:
//
//   export default (command: Command) => command.description('…').argument('<path>').action(async (path) => { … });
//
// An action throws InputError or UsageError for the user's mistakes.
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { installed, UsageError } from '../aggregator/commands/vocabulary.ts';
import { helpText } from './help.ts';
import { main } from './main.ts';

const [name, ...args] = process.argv.slice(2);
await main(async () => {
  if (name === '--help') return printHelp();
  if (name === '--during-launch') return (await import('./during-launch.ts')).watchLaunch();
  if (name === '--after-launch') return (await import('./after-launch.ts')).mergeLaunch(args[0], args[1]);
  return runCommand();
});

async function runCommand(): Promise<void> {
  try {
    const command = await load(name);
    // A value that may be left out comes only after =, so that such a flag never takes the path that follows it.
    const mayTakeValue = (word: string): boolean =>
      command.options.some(({ optional, long }) => optional && long === word);
    await command.parseAsync(
      args.map((word) => (mayTakeValue(word) ? `${word}=` : word)),
      { from: 'user' },
    );
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return;
    const cause = error.message.replace(/^error: /, '').replaceAll('\n', ' ');
    throw new UsageError(`${cause.replace(/\.$/, '')}; see 'rocprof-hpc ${name} --help'`);
  }
}

async function printHelp(): Promise<void> {
  const names = readdirSync(installed('launcher/commands')).map((file) => basename(file, '.ts'));
  process.stdout.write(helpText(await Promise.all(names.map(load))));
}

async function load(commandName: string): Promise<Command> {
  const { default: describe } = await import(`./commands/${commandName}.ts`);
  const command = new Command(`rocprof-hpc ${commandName}`).exitOverride().configureOutput({ outputError() {} });
  describe(command);
  return command;
}
