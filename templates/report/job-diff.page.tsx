// diff.html: what changed between two runs. The verdicts come first, then the causes, and then the times.

import { largest, sum } from '../../aggregator/base/numbers.ts';
import { formatChange, formatCount, formatDuration, formatPercent } from '../../aggregator/base/units.ts';
import { counted } from '../../aggregator/base/words.ts';
import type {
  CallChange,
  Cause,
  CollectiveChange,
  Diff,
  FindingChange,
  FunctionChange,
  Origin,
  RunHeading,
  ShareChange,
  SiteChange,
  TimeChange,
} from '../../aggregator/compare/types.ts';
import { formatRankList } from '../../aggregator/model/rank-list.ts';
import { meanShares, shareNames } from '../../aggregator/model/time-shares.ts';
import { costIn, domainName } from '../../aggregator/write/diff-wording.ts';
import { notMeasured, siteLine, sourceLine } from '../../aggregator/write/wording.ts';
import { Headline, Legend, Meter, Sentence, ShareBar, shareEntry } from './parts/marks.tsx';
import { Figures, mount, Page, type Section } from './parts/page.tsx';
import { figure, name, oneRank, Table, text } from './parts/table.tsx';

/** A smaller change is not shown as a slowdown. */
const noise = 0.02;

const ofMeanRank = 'The times are those of the mean rank.';

function Comparison({ diff }: { diff: Diff }) {
  const { a, b, change, scaling, notes } = diff;
  const sections = [
    findings(diff),
    origins(diff),
    causes(diff),
    parts(diff),
    functions(diff),
    calls(diff),
    sites(diff),
    collectives(diff),
  ];
  const isWorse = change > noise || diff.findings[0]?.only === 'b';
  return (
    <Page sections={sections.filter((section) => section !== null)}>
      <header>
        <h1>Two runs compared</h1>
        <p>
          <b>A</b> {describe(a)}
        </p>
        <p>
          <b>B</b> {describe(b)}
        </p>
      </header>
      <section id="verdict" aria-label="Verdict" tabIndex={-1}>
        <div class={isWorse ? 'verdict fault' : 'verdict'}>
          <h2>Verdict</h2>
          <Headline text={diff.verdict} />
        </div>
        <div class="columns verdicts">
          {Object.entries({ A: a, B: b }).map(([run, { verdict }]) => (
            <article key={run} class="card">
              <h3>{run}'s own verdict</h3>
              <p>
                <Sentence text={verdict} />
              </p>
            </article>
          ))}
        </div>
        <Figures
          figures={[
            ['A elapsed', formatDuration(a.wall_ns)],
            ['B elapsed', formatDuration(b.wall_ns)],
            ['Change', `${change > 0 ? '+' : ''}${formatPercent(change)}`],
            scaling && ['Speed-up', `${scaling.speedup.toFixed(2)}×`],
            scaling && ['Strong scaling', formatPercent(scaling.strong_efficiency), 'If the total work is the same'],
            scaling && ['Weak scaling', formatPercent(scaling.weak_efficiency), "If each rank's work is the same"],
          ]}
        />
        <ul class="notes">
          {notes.map((note) => (
            <li key={note}>{note}</li>
          ))}
        </ul>
      </section>
    </Page>
  );
}

function describe({ path, job, ranks, nodes, complete, command }: RunHeading): string {
  const size = `${counted(ranks, 'rank')} on ${counted(nodes, 'node')}`;
  return [path, job && `job ${job}`, size, !complete && 'incomplete', command.join(' ')].filter(Boolean).join(' · ');
}

function findings({ findings: rows, a, b }: Diff): Section | null {
  if (rows.length === 0) return null;
  const says = ({ text }: FindingChange): string =>
    [a, b].some(({ verdict }) => verdict.includes(text)) ? 'See the verdicts above.' : text;
  const cost = (run: 'a' | 'b') => ({
    ...figure<FindingChange>(`Cost in ${run.toUpperCase()}`, (row) => row[`${run}_ns`]),
    cell: (row: FindingChange) => costIn(run, row),
  });
  const body = (
    <Table<FindingChange>
      label="Findings"
      rows={rows}
      columns={[
        text('Finding', (row) => row.kind),
        { ...text('Ranks', (row) => formatRankList(row.ranks, 8)), holdsRank: (row, rank) => row.ranks.includes(rank) },
        cost('a'),
        cost('b'),
        { ...text('What it says', says), cell: (row) => <Sentence text={says(row)} /> },
      ]}
    />
  );
  return { id: 'findings', tab: 'Findings', title: 'Findings', body };
}

function origins(diff: Diff): Section | null {
  if (diff.origins.length === 0) return null;
  const body = (
    <Table<Origin>
      label="Where it starts"
      rows={diff.origins}
      columns={[
        name('Name', (row) => row.name),
        text('Kind', (row) => domainName(row.domain)),
        oneRank('Rank', (row) => row.rank, new Set(diff.origins.map(({ rank }) => rank))),
        figure('Most on a rank in A', (row) => row.a_ns, formatDuration),
        figure('Most on a rank in B', (row) => row.b_ns, formatDuration),
      ]}
    />
  );
  const lead = "Where the finding's ranks lose the time. The others wait for them, which shows in communication below.";
  return { id: 'origins', tab: 'Start', title: 'Where it starts', lead, body };
}

function causes({ causes: rows }: Diff): Section {
  const columns = [
    text<Cause>('Kind', (row) => row.kind),
    name<Cause>('Name', (row) => row.name),
    name<Cause>('In A', (row) => row.a ?? notMeasured),
    name<Cause>('In B', (row) => row.b ?? notMeasured),
  ];
  const body =
    rows.length > 0 ? (
      <Table label="Causes" rows={rows} columns={columns} />
    ) : (
      <p>No difference was recorded in libraries, modules, variables, nodes or binding.</p>
    );
  return { id: 'causes', tab: 'Causes', title: 'What differs', body };
}

function parts({ shares: rows }: Diff): Section {
  const keys = ['a_ns', 'b_ns'] as const;
  const lengthOf = (key: (typeof keys)[number]): number => sum(rows.map((row) => row[key]));
  const body = (
    <>
      <Legend entries={rows.map(({ share }) => shareEntry(share))} />
      {keys.map((key) => (
        <div key={key} class="run">
          <b>{key[0].toUpperCase()}</b>
          <ShareBar
            length={lengthOf(key) / (largest(keys.map(lengthOf)) || 1)}
            fractions={meanShares([
              { ...meanShares([]), ...Object.fromEntries(rows.map((row) => [row.share, row[key]])) },
            ])}
          />
        </div>
      ))}
      <Table<ShareChange>
        label="Parts"
        rows={rows}
        first={rows.length}
        columns={[text('Part', (row) => shareNames[row.share]), ...changeColumns(rows)]}
      />
    </>
  );
  return { id: 'time', tab: 'Time', title: 'Where the time went', lead: ofMeanRank, body };
}

function calls({ calls: rows }: Diff): Section | null {
  if (rows.length === 0) return null;
  const body = (
    <Table<CallChange>
      label="Calls"
      rows={rows}
      first={15}
      searchable
      columns={[
        name('Name', (row) => row.name),
        text('Kind', (row) => domainName(row.domain)),
        ...callColumns(rows),
        figure('In transfer', (row) => row.transfer_change_ns, formatChange),
      ]}
    />
  );
  return { id: 'calls', tab: 'Calls', title: 'Calls, kernels and ranges', lead: ofMeanRank, body };
}

function functions({ functions: rows }: Diff): Section | null {
  if (rows.length === 0) return null;
  const columns = [
    name<FunctionChange>('Function', (row) => row.name),
    name<FunctionChange>('Line', sourceLine),
    ...changeColumns(rows),
    figure<FunctionChange>('With callees', (row) => row.total.change_ns, formatChange),
  ];
  const body = <Table<FunctionChange> label="Functions" rows={rows} first={15} searchable columns={columns} />;
  return { id: 'functions', tab: 'Functions', title: 'Self time by function', lead: ofMeanRank, body };
}

function sites({ sites: rows }: Diff): Section | null {
  if (rows.length === 0) return null;
  const columns = [
    name<SiteChange>('Function', (row) => row.function ?? notMeasured),
    name<SiteChange>('Site', siteLine),
    name<SiteChange>('Call', (row) => row.name),
    ...callColumns(rows),
  ];
  const body = <Table<SiteChange> label="Call sites" rows={rows} first={15} searchable columns={columns} />;
  return { id: 'sites', tab: 'Sites', title: 'Call sites', lead: ofMeanRank, body };
}

function callColumns<Row extends CallChange | SiteChange>(rows: Row[]) {
  return [
    figure<Row>(
      'Count',
      (row) => row.b_count,
      (count, row) => `${count !== row.a_count ? `${formatCount(row.a_count)} → ` : ''}${formatCount(row.b_count)}`,
    ),
    ...changeColumns(rows),
    figure<Row>('In waiting', (row) => row.wait_change_ns, formatChange),
  ];
}

function collectives({ collectives: rows }: Diff): Section | null {
  if (rows.length === 0) return null;
  const columns = (['wait', 'transfer'] as const).flatMap((part) => {
    const title = part === 'wait' ? 'Waiting' : 'Transfer';
    return [
      figure<CollectiveChange>(`${title} in A`, (row) => row[part].a_ns, formatDuration),
      figure<CollectiveChange>(`${title} in B`, (row) => row[part].b_ns, formatDuration),
      figure<CollectiveChange>(`${title} change`, (row) => row[part].change_ns, formatChange),
    ];
  });
  const named = text<CollectiveChange>('Collective', ({ library, op }) => `${library.toUpperCase()} ${op}`);
  const body = <Table label="Collectives" rows={rows} columns={[named, ...columns]} />;
  return { id: 'collectives', tab: 'Collectives', title: 'Collectives', lead: ofMeanRank, body };
}

function changeColumns(rows: TimeChange[]) {
  const most = largest(rows.map(({ change_ns }) => Math.abs(change_ns)));
  const meter = (ns: number) => (
    <Meter share={Math.abs(ns) / most} colour={ns > 0 ? 'var(--blame)' : 'var(--good)'} text={formatChange(ns)} />
  );
  return [
    figure<TimeChange>('A', (row) => row.a_ns, formatDuration),
    figure<TimeChange>('B', (row) => row.b_ns, formatDuration),
    figure<TimeChange>('Change', (row) => row.change_ns, meter),
  ];
}

mount((diff: Diff) => <Comparison diff={diff} />);
