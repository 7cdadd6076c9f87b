import { type Command, Option } from 'commander';

export default (command: Command): Command =>
  command
    .description(
      'Run SQL over the tables calls, collectives, collective_members, messages, waits, counters, ranks and nodes.',
    )
    .argument('<path>', 'a folder, a file or a bundle of traces')
    .argument('<sql>', "DuckDB's SQL, in quotes")
    .addOption(new Option('--csv', 'print CSV in place of a table').conflicts('json'))
    .option('--json', 'print JSON: a list with an object for each row')
    .option('--run <name>', 'which run to read, where there are several (default: the newest)')
    .addHelpText(
      'after',
      `
Examples:
  rocprof-hpc query DIR "SELECT name, sum(duration_ns) AS ns FROM calls GROUP BY name ORDER BY ns DESC LIMIT 5"
  rocprof-hpc query DIR "DESCRIBE messages"`,
    )
    .action(async (path: string, sql: string, { csv, json, run }) => {
      const { query } = await import('../../aggregator/commands/query.ts');
      await query([path], sql, csv ? 'csv' : json ? 'json' : 'table', { run });
    });
