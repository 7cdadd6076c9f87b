// The frame that the report and the comparison share.
import 'uplot/dist/uPlot.min.css';
import '../page.css';
import '../panels.css';
import '../table.css';
import '../charts.css';
import '../print.css';
import { type ComponentChildren, render, type VNode } from 'preact';
import type { Finding } from '../../../aggregator/model/summary.ts';
import { linkTo } from './address.ts';
import { Hint } from './hint.tsx';

export interface Section {
  id: string;
  title: string;
  /** Its name in the bar at the top; none keeps it out. */
  tab?: string;
  /** How to read it. */
  lead?: string;
  /** A sentence on what it shows of the finding in focus. */
  shows?: ComponentChildren;
  /** False for a finding of which it has nothing to show, and which then does not link to it. */
  bearsOn?(finding: Finding): boolean;
  body: ComponentChildren;
}

interface Props {
  sections: Section[];
  /** The one in focus. The sections' searches, orders and pages start anew with each. */
  finding?: number | null;
  /** What stands between a section's title and its body. */
  above?(section: Section): ComponentChildren;
  children: ComponentChildren;
}

export function mount<Data>(view: (data: Data) => VNode): void {
  const data = JSON.parse(document.getElementById('data')?.textContent as string);
  render(view(data), document.getElementById('page') as HTMLElement);
}

export function Page({ sections, finding = null, above, children }: Props) {
  return (
    <>
      <nav aria-label="Sections">
        <div>
          <a class="brand" href={linkTo('verdict', finding)}>
            rocprof-hpc
          </a>
          {sections.map(({ id, tab }) => tab && <a href={linkTo(id, finding)}>{tab}</a>)}
        </div>
      </nav>
      <main>
        {children}
        {sections.map((section) => (
          <section key={`${section.id} ${finding}`} id={section.id} aria-label={section.title} tabIndex={-1}>
            <h2>{section.title}</h2>
            {section.lead && <p class="lead">{section.lead}</p>}
            {above?.(section)}
            {section.body}
          </section>
        ))}
      </main>
      <Hint />
    </>
  );
}

export type Figure = [label: string, value: string, explanation?: string];

export function Figures({ figures }: { figures: (Figure | false | null)[] }) {
  return (
    <dl class="figures">
      {figures.map(
        (figure) =>
          figure && (
            <div>
              <dt>{figure[0]}</dt>
              <dd>{figure[1]}</dd>
              {figure[2] && <dd class="small">{figure[2]}</dd>}
            </div>
          ),
      )}
    </dl>
  );
}

/** Names and their values. Those without a value are left out. */
export function Facts({ facts }: { facts: [string, string | number | null | undefined][] }) {
  return (
    <dl class="facts">
      {facts.map(
        ([name, value]) =>
          (value || value === 0) && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
