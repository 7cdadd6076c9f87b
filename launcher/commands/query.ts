import { type Command, Option } from 'commander';

export default (command: Command): Command =>
  command
    .description(
      "Run SQL over a job's calls, messages, waits, functions and ranks, or over many reports' jobs and findings.",
    )
    .usage('[options] <path...> <sql>')
    .argument('<path>', "a folder, a file or a bundle of traces; or any number of reports' summary.json")
    .argument('<sql...>', "DuckDB's SQL, in quotes, after the last path")
    .addOption(new Option('--csv', 'print CSV in place of a table').conflicts('json'))
    .option('--json', 'print JSON: a list with an object for each row')
    .option('--run <name>', 'which run to read, where there are several (default: as for report)')
    .addHelpText(
      'after',
      `
Examples:
  rocprof-hpc query DIR "SELECT name, sum(duration_ns) AS ns FROM calls GROUP BY name ORDER BY ns DESC LIMIT 5"
  rocprof-hpc query DIR "DESCRIBE messages"
  rocprof-hpc query */report/summary.json "SELECT kind, sum(lost_gpu_hours) FROM findings GROUP BY kind"`,
    )
    .action(async (path: string, rest: string[], { csv, json, run }) => {
      const { query } = await import('../../aggregator/commands/query.ts');
      await query([path, ...rest.slice(0, -1)], rest[rest.length - 1], csv ? 'csv' : json ? 'json' : 'table', { run });
    });
