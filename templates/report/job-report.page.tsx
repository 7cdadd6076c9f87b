// report.html: the verdict first, then the evidence, then everything else.
import { useMemo } from 'preact/hooks';
import type { ReportData } from '../../aggregator/write/html/report-data.ts';
import { flame } from './closer/flame.tsx';
import { gauges } from './closer/gauges.tsx';
import { stacks } from './closer/stacks.tsx';
import { timeline } from './closer/timeline.tsx';
import { focusOf, type Job, jobOf } from './job.ts';
import { useAddressedFinding } from './parts/address.ts';
import { mount, Page, type Section } from './parts/page.tsx';
import { about } from './sections/about.tsx';
import { BatchSteps } from './sections/batch.tsx';
import { collectives } from './sections/collectives.tsx';
import { communication } from './sections/communication.tsx';
import { criticalPath } from './sections/critical-path.tsx';
import { Shows } from './sections/evidence.tsx';
import { Heading } from './sections/heading.tsx';
import { heatMap } from './sections/heat-map.tsx';
import { nodes } from './sections/nodes.tsx';
import { states } from './sections/states.tsx';
import { steps } from './sections/steps.tsx';
import { tables } from './sections/tables.tsx';
import { time } from './sections/time.tsx';
import { Verdict } from './sections/verdict.tsx';

function Report({ job }: { job: Job }) {
  const addressed = useAddressedFinding();
  const focus = useMemo(() => focusOf(job, addressed), [addressed]);
  const sections = [
    states,
    stacks,
    time,
    heatMap,
    timeline,
    steps,
    flame,
    gauges,
    criticalPath,
    collectives,
    communication,
    tables,
    nodes,
    about,
  ]
    .flatMap((make) => make(job, focus))
    .filter((section): section is Section => section !== null);
  return (
    <Page sections={sections} finding={addressed} above={(section) => <Shows section={section} focus={focus} />}>
      <Heading job={job} />
      {job.batch && <BatchSteps batch={job.batch} run={job.job.run} />}
      <Verdict job={job} sections={sections} />
    </Page>
  );
}

mount((data: ReportData) => <Report job={jobOf(data)} />);
