// diff.html: what changed between two runs. The causes come before the times.

import { largest } from '../../aggregator/base/numbers.ts';
import { formatChange, formatCount, formatDuration, formatPercent } from '../../aggregator/base/units.ts';
import { counted } from '../../aggregator/base/words.ts';
import type {
  CallChange,
  Cause,
  CollectiveChange,
  Diff,
  FunctionChange,
  PartChange,
  RunHeading,
  SiteChange,
  TimeChange,
} from '../../aggregator/compare/types.ts';
import { meanShares, shareNames } from '../../aggregator/model/time-shares.ts';
import { notMeasured, siteLine, sourceLine } from '../../aggregator/write/wording.ts';
import { Meter, Sentence, ShareBar, ShareLegend } from './parts/marks.tsx';
import { Figures, mount, Page, type Section } from './parts/page.tsx';
import { figure, name, Table, text } from './parts/table.tsx';

/** A smaller change is not shown as a slowdown. */
const noise = 0.02;

function Comparison({ diff }: { diff: Diff }) {
  const { a, b, change, scaling, notes } = diff;
  const sections = [causes(diff), parts(diff), functions(diff), calls(diff), sites(diff), collectives(diff)];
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
      <section id="verdict" aria-label="Verdict">
        <div class={change > noise ? 'verdict fault' : 'verdict'}>
          <h2>Verdict</h2>
          <p class="headline">
            <Sentence text={diff.verdict} />
          </p>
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

function parts({ parts: rows }: Diff): Section {
  const none = meanShares([]);
  // These parts hold the host's losses too.
  const names = { ...shareNames, compute: 'compute' };
  const keys = ['a_ns', 'b_ns'] as const;
  const whole = largest(keys.map((key) => rows.reduce((sum, row) => sum + row[key], 0))) || 1;
  const body = (
    <>
      <ShareLegend names={names} shown={rows.map((row) => row.name)} />
      {keys.map((key) => (
        <div key={key} class="run">
          <b>{key[0].toUpperCase()}</b>
          <ShareBar
            names={names}
            whole={whole}
            parts={{ ...none, ...Object.fromEntries(rows.map((row) => [row.name, row[key]])) }}
          />
        </div>
      ))}
      <Table<PartChange>
        label="Parts"
        rows={rows}
        columns={[text('Part', (row) => row.name), ...changeColumns(rows)]}
      />
    </>
  );
  return { id: 'time', tab: 'Time', title: 'Where the time went', lead: 'All times are the mean of a rank.', body };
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
        text('Kind', (row) => (row.domain === 'marker' ? 'range' : row.domain)),
        ...callColumns(rows),
        figure('In transfer', (row) => row.transfer_change_ns, formatChange),
      ]}
    />
  );
  return { id: 'calls', tab: 'Calls', title: 'Calls, kernels and ranges', body };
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
  return { id: 'functions', tab: 'Functions', title: 'Self time by function', body };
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
  return { id: 'sites', tab: 'Sites', title: 'Call sites', body };
}

function callColumns<Row extends CallChange | SiteChange>(rows: Row[]) {
  return [
    figure<Row>(
      'Count',
      (row) => row.b_count - row.a_count,
      (more, row) => `${more ? `${formatCount(row.a_count)} → ` : ''}${formatCount(row.b_count)}`,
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
  return { id: 'collectives', tab: 'Collectives', title: 'Collectives', body };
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
