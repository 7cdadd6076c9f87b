// `rocprof-hpc report`: merges a job, prints its summary and writes its results.

import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isOn } from '../../tables/switches.ts';
import type { Merge, MergeOptions, Settings } from '../model/merge.ts';
import type { Summary } from '../model/summary.ts';
import { reportPage } from '../write/html/report-page.ts';
import { publish } from '../write/publish.ts';
import { chosenFormats, outputFolder, selection, timelineBudget } from '../write/request.ts';
import { writeStatistics } from '../write/rocprofv3/statistics.ts';
import { summaryJson } from '../write/summary-json.ts';
import { tellPassedOver } from '../write/terminal/passed-over.ts';
import { type OnProgress, progressOn } from '../write/terminal/progress.ts';
import { screenOf, terminalSummary } from '../write/terminal/summary.ts';
import { tell } from '../write/terminal/text.ts';
import type { Selection, Window } from '../write/timeline/plan.ts';
import { writeTimeline } from '../write/timeline/timeline.ts';
import { summariseBatch } from './batch.ts';
import { withMerge } from './merge.ts';

export interface ReportOptions extends MergeOptions {
  /** The default is `report/` in the folder that was read. */
  outputFolder?: string;
  /** Print summary.json, and write no file. */
  json?: boolean;
  /** The part of the job that the timeline holds. */
  ranks?: number[];
  time?: Window;
  /** Where the summary is printed. The default is standard output. */
  output?: NodeJS.WritableStream;
}

export async function report(paths: string[], options: ReportOptions = {}): Promise<Summary> {
  // A wrong option is refused before the merge, which can take minutes.
  chosenFormats(options.settings ?? {});
  timelineBudget(options.settings ?? {});
  const output = options.output ?? process.stdout;
  const progress = progressOn();
  const onProgress = options.onProgress ?? progress.update;
  const print = (summary: Summary): void => {
    progress.clear();
    tellPassedOver(summary);
    output.write(
      options.json ? summaryJson(summary) : terminalSummary(summary, screenOf(output as NodeJS.WriteStream)),
    );
  };
  const needsMatches = (settings: Settings): boolean => !options.json && Boolean(settings.ROCPROF_OUTPUT_FORMAT);
  try {
    return await withMerge(paths, { ...options, onProgress, needsMatches, mayLackWaits: true }, async (merge) => {
      const part = selection(merge.summary, options.ranks, options.time);
      const folder = options.json ? null : (options.outputFolder ?? outputFolder(paths));
      let statistics: Statistics;
      try {
        merge.summary.batch = await summariseBatch(merge, paths, { ...options, onProgress, mayLackWaits: true });
        statistics = folder
          ? await writeResults(merge, folder, part, onProgress)
          : writeStatistics(merge, merge.scratch);
      } finally {
        print(merge.summary);
      }
      if (statistics) process[options.json ? 'stderr' : statistics.stream].write(statistics.text);
      if (folder) tell(`open ${join(folder, 'report.html')}; timeline.pftrace beside it opens in ui.perfetto.dev`);
      return merge.summary;
    });
  } finally {
    progress.clear();
  }
}

type Statistics = ReturnType<typeof writeStatistics>;

async function writeResults(
  merge: Merge,
  folder: string,
  part: Selection,
  onProgress: OnProgress,
): Promise<Statistics> {
  let statistics: Statistics;
  const { summary, settings } = merge;
  const writeReport = async (partial: string): Promise<void> => {
    const leftOut = await writeTimeline(merge, join(partial, 'timeline.pftrace'), {
      ...part,
      budget: timelineBudget(settings),
      onProgress: (done, total) => onProgress('writing the timeline', done, total),
    });
    if (leftOut) summary.notes.unshift(leftOut);
    writeFileSync(join(partial, 'summary.json'), summaryJson(summary));
    writeFileSync(join(partial, 'report.html'), await reportPage(merge));
    if (isOn(settings.ROCPROF_OUTPUT_CONFIG_FILE))
      writeFileSync(join(partial, 'config.json'), `${JSON.stringify(settings, null, 2)}\n`);
    statistics = writeStatistics(merge, partial);
  };
  const writeExports = async (partial: string): Promise<void> => {
    for (const format of chosenFormats(settings)) {
      onProgress(`writing ${format}`, 0, 1);
      const { default: write } = await import(`../write/formats/${format}.ts`);
      await write(merge, partial);
    }
  };
  if (existsSync(join(folder, 'summary.json'))) {
    await publish(folder, (partial) => writeExports(partial).then(() => writeReport(partial)));
  } else {
    // With no earlier report to keep, an export that fails need not cost the user this one.
    await publish(folder, writeReport);
    await publish(folder, writeExports);
  }
  return statistics;
}
