// `npx tsx bench/verdict/explore.ts 1-200`: tries seeded jobs, tells of each that went wrong, and prints the rates.
import { join } from 'node:path';
import { program } from 'commander';
import { plantedJob } from '../generate/planted-job.ts';
import { breakdownOf, describe } from './describe.ts';
import { tableOf } from './rates.ts';
import { type Trial, tryJob } from './trial.ts';

program
  .argument('<seeds>', 'such as 7,20-40')
  .option('--odd', 'take the odd jobs, not the common ones')
  .option('--only <pattern>', 'only the jobs whose "PATTERN FAULT" matches')
  .option('--most-ranks <count>', 'leave out larger jobs', Number, Infinity)
  .option('--set <json>', 'fix parts of the recipe, as in {"ranks":4,"fault":"stall"}', (text) => JSON.parse(text))
  .option('--keep <folder>', "keep each job's traces in FOLDER/SEED")
  .option('--texts', "print every job, with its findings' texts")
  .option('--tables', 'give the rates by pattern, fault, size and cost too')
  .parse();

const { odd, only = '', mostRanks, set, keep, texts, tables } = program.opts();
const trials: Trial[] = [];
for (const part of program.args[0].split(',')) {
  const [first, last = first] = part.split('-').map(Number);
  for (let seed = first; seed <= last; seed++) {
    const job = plantedJob(seed, odd ? 'odd' : 'common', set);
    if (!job || job.recipe.ranks > mostRanks || !`${job.recipe.pattern} ${job.recipe.fault}`.match(only)) continue;
    const trial = await tryJob(job, keep && join(keep, `${seed}`));
    trials.push(trial);
    const { flaws, line } = describe(trial);
    if (flaws.length > 0 || texts) console.log(line);
    if (texts) for (const { text } of trial.findings) console.log(`    ${text}`);
  }
}
console.log(tables ? breakdownOf(trials) : tableOf(trials, '', () => 'all'));
