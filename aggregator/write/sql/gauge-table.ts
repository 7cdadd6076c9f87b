// The table of the gauges' readings.
import { gaugeTable } from '../../../tables/gauges.ts';
import { firstNicAgent } from '../../../tables/records.ts';
import { nicOf } from '../../model/gauge-series.ts';
import { type SqlTable, typed } from './table.ts';

export const gauges: SqlTable = {
  columns: {
    ...typed('INTEGER', 'rank'),
    ...typed('BIGINT', 'time_ns'),
    ...typed('VARCHAR', 'name'),
    ...typed('BIGINT', 'gpu'),
    ...typed('VARCHAR', 'nic'),
    ...typed('BIGINT', 'value'),
  },
  rank: 'rank',
  fill(merge, add) {
    for (const process of merge.job.processes.filter(({ main }) => main)) {
      for (const { sample } of merge.events(process)) {
        for (let row = 0; row < sample.length; row++) {
          const [name, agent] = [gaugeTable[sample.gauge[row]]?.name, sample.agent[row]];
          const nic = agent <= firstNicAgent ? nicOf(process.info, agent).name : null;
          if (name) add([process.rank, sample.time[row], name, agent < 0 ? null : agent, nic, sample.value[row]]);
        }
      }
    }
  },
};
