// One Slurm task of a distributed merge: its share of the tasks that are listed.
import { failInOneLine } from '../aggregator/commands/failures.ts';
import { runTask } from '../aggregator/commands/tasks.ts';

failInOneLine();
const [scratch, pass, list] = process.argv.slice(2);
const [own, all] = [Number(process.env.SLURM_PROCID), Number(process.env.SLURM_STEP_NUM_TASKS)];
for (const [place, task] of list.split(',').entries()) if (place % all === own) runTask(scratch, pass, Number(task));
