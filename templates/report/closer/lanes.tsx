// The timeline's lines on one canvas, which stays in place while their names scroll. The pointer or the arrow keys pick a
// slice, which is then put into words.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { formatBytes, formatDuration } from '../../../aggregator/base/units.ts';
import { counted } from '../../../aggregator/base/words.ts';
import { shortNames } from '../../../aggregator/model/short-names.ts';
import { lengthOf, meets, middleOf } from '../../../aggregator/model/spans.ts';
import type { Span } from '../../../aggregator/model/work-table.ts';
import { SliceField, type TimelineData } from '../../../aggregator/write/html/closer/data.ts';
import type { Job } from '../job.ts';
import { percent } from '../parts/marks.tsx';
import { cellsOf } from '../sections/heat-map.tsx';
import { drawLine, linePixels } from './draw.ts';
import { fieldOf, type Line, sliceFrom, sliceNear } from './lines.ts';
import { formatMoment, gapsIn, placeIn, ticksIn, viewAt, viewOf } from './view.ts';

interface Props {
  job: Job;
  data: TimelineData;
  lines: Line[];
  view: Span;
  /** The finding's. */
  marked: Span | undefined;
  ranks: number[];
  onView: (change: (view: Span) => Span) => void;
}

/** `slice` is -1 where the line has none near `ns`. */
interface Pick {
  line: number;
  slice: number;
  ns: number;
}

export const mostLinesInSight = 32;
const [reachPixels, tickPixels, wheelPixelsToDouble] = [3, 130, 200];
const leastTitledGap = 0.15;
const help =
  'Point at a call, or use the arrow keys. Enter zooms to it, + and − zoom, Shift with ← or → moves, and 0 shows the whole job.';

export function spanStyle(view: Span, { startNs, endNs }: Span): Record<string, string> {
  const [left, right] = [startNs, endNs].map((ns) => Math.max(0, Math.min(1, placeIn(view, ns))));
  return { left: percent(left), width: percent(right - left) };
}

const spanOf = ({ startsNs, endsNs }: Line, slice: number): Span => ({
  startNs: startsNs[slice],
  endNs: endsNs[slice],
});

export function Lanes({ job, data, lines, view, marked, ranks, onView }: Props) {
  const jobNs = Math.max(1, job.job.wall_ns);
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const draggedNs = useRef<number | null>(null);
  const [width, setWidth] = useState(0);
  const [scrolled, setScrolled] = useState(0);
  const [picked, setPicked] = useState<Pick | null>(null);
  const height = Math.min(lines.length, mostLinesInSight) * linePixels;
  const cells = useMemo(() => cellsOf(job), [job]);
  const shorts = useMemo(() => shortNames(data.labels.flatMap(({ name }) => (name.length > 60 ? name : []))), [data]);
  const heatRow = (rank: number): number => Math.floor(rank / job.heatMap.ranksPerRow);
  const pick = picked && lines[picked.line] ? picked : null;
  const pickedSpan = pick && pick.slice >= 0 ? spanOf(lines[pick.line], pick.slice) : null;

  useLayoutEffect(() => {
    const element = canvas.current as HTMLCanvasElement;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    scroller.current?.scrollTo(0, 0);
    setPicked(null);
  }, [lines]);
  useLayoutEffect(() => {
    const element = canvas.current as HTMLCanvasElement;
    [element.width, element.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const context = element.getContext('2d') as CanvasRenderingContext2D;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(element).getPropertyValue('--mono')}`;
    const paintOf = (rank: number, bin: number) => cells.paint(heatRow(rank), bin);
    for (const [at, line] of lines.entries()) {
      const top = at * linePixels - scrolled;
      if (width > 0 && top > -linePixels && top < height)
        drawLine(context, line, top, { view, width, labels: data.labels, shorts, paintOf });
    }
  }, [lines, view, width, scrolled]);

  const placeOf = ({ clientX }: MouseEvent): number =>
    (clientX - (canvas.current as HTMLElement).getBoundingClientRect().left) / width;
  const nsAt = (place: number, shown = view): number => shown.startNs + place * lengthOf(shown);
  const pickAt = (event: MouseEvent): Pick | null => {
    const top = event.clientY - (canvas.current as HTMLElement).getBoundingClientRect().top;
    const [line, ns] = [Math.floor((top + scrolled) / linePixels), nsAt(placeOf(event))];
    if (top < 0 || !lines[line]) return null;
    return { line, ns, slice: sliceNear(lines[line], ns, (reachPixels * lengthOf(view)) / width) };
  };
  const zoom = (factor: number, place: number): void =>
    onView((shown) => viewAt(nsAt(place, shown), place, factor * lengthOf(shown), jobNs));
  const move = (share: number): void => onView((shown) => viewAt(nsAt(share, shown), 0, lengthOf(shown), jobNs));
  const zoomTo = (to: Pick | null): void => {
    if (to && to.slice >= 0) onView(() => viewOf(spanOf(lines[to.line], to.slice), jobNs));
    else zoom(0.5, to ? placeIn(view, to.ns) : 0.5);
  };

  const stepDown = (by: number): void => {
    const line = pick ? Math.max(0, Math.min(lines.length - 1, pick.line + by)) : Math.round(scrolled / linePixels);
    const ns = pick && meets(view, { startNs: pick.ns, endNs: pick.ns }) ? pick.ns : middleOf(view);
    const near = sliceNear(lines[line], ns, lengthOf(view));
    setPicked({ line, ns, slice: near >= 0 && meets(view, spanOf(lines[line], near)) ? near : -1 });
    const top = line * linePixels;
    scroller.current?.scrollTo(0, Math.max(top + linePixels - height, Math.min(top, scrolled)));
  };
  const stepAlong = (from: Pick, by: number): void => {
    const line = lines[from.line];
    const slice = from.slice >= 0 ? from.slice + by : sliceFrom(line, from.ns) + Math.min(0, by);
    if (slice < 0 || slice >= line.startsNs.length) return;
    const span = spanOf(line, slice);
    const ns = by > 0 ? span.startNs : span.endNs;
    const isInSight = ns > view.startNs && ns < view.endNs;
    const shown = isInSight ? view : viewAt(ns, 0.5, lengthOf(view), jobNs);
    onView(() => shown);
    const middleNs = (Math.max(span.startNs, shown.startNs) + Math.min(span.endNs, shown.endNs)) / 2;
    setPicked({ line: from.line, slice, ns: middleNs });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const place = pick ? Math.max(0, Math.min(1, placeIn(view, pick.ns))) : 0.5;
    const sideways = (by: number): void => (event.shiftKey ? move(by / 4) : pick ? stepAlong(pick, by) : stepDown(0));
    const actions: Record<string, () => void> = {
      ArrowUp: () => stepDown(-1),
      ArrowDown: () => stepDown(1),
      ArrowLeft: () => sideways(-1),
      ArrowRight: () => sideways(1),
      Enter: () => zoomTo(pick),
      '+': () => zoom(0.5, place),
      '=': () => zoom(0.5, place),
      '-': () => zoom(2, place),
      0: () => onView(() => ({ startNs: 0, endNs: jobNs })),
      Escape: () => scroller.current?.blur(),
    };
    if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    actions[event.key]();
    event.preventDefault();
  };
  // Until it is clicked, the wheel scrolls the page past it.
  const onWheel = (event: WheelEvent): void => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : linePixels;
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (isSideways || event.shiftKey) move((unit * (isSideways ? event.deltaX : event.deltaY)) / width);
    else if (event.ctrlKey || document.activeElement === scroller.current)
      zoom(2 ** ((unit * event.deltaY) / wheelPixelsToDouble), placeOf(event));
    else return;
    event.preventDefault();
  };
  const onDblClick = (event: MouseEvent): void => zoomTo(pickAt(event));
  const onPointerDown = (event: PointerEvent): void => {
    if (event.button === 0) draggedNs.current = nsAt(placeOf(event));
    setPicked(pickAt(event));
  };
  const onPointerMove = (event: PointerEvent): void => {
    const heldNs = event.buttons === 1 ? draggedNs.current : null;
    if (heldNs === null) setPicked(pickAt(event));
    else onView((shown) => viewAt(heldNs, placeOf(event), lengthOf(shown), jobNs));
    draggedNs.current = heldNs;
  };

  const lackAt = (span: Span): string =>
    data.recorded?.some((part) => part.startNs < span.endNs && part.endNs > span.startNs) === false
      ? 'not recorded in detail'
      : 'no detail in this page';
  const describe = ({ line: at, slice, ns }: Pick): string => {
    const line = lines[at];
    const moment = (timeNs: number): string => formatMoment(timeNs, lengthOf(view) / 1000, view.endNs);
    if (slice < 0) {
      const point = { startNs: ns, endNs: ns };
      const what = data.detail.some((span) => meets(span, point)) ? 'nothing' : lackAt(point);
      return `rank ${line.rank}, ${line.track} at ${moment(ns)}: ${what}`;
    }
    if (line.track === null) return cells.describe(heatRow(line.rank), slice);
    const { name, site, unfinished } = data.labels[fieldOf(line, slice, SliceField.label)];
    const [bytes, calls] = [fieldOf(line, slice, SliceField.bytes), fieldOf(line, slice, SliceField.calls)];
    const span = spanOf(line, slice);
    return [
      `rank ${line.rank}, ${line.track}: ${formatDuration(lengthOf(span))} from ${moment(span.startNs)}`,
      line.grainNs > 0 && `sampled every ${formatDuration(line.grainNs)}`,
      unfinished && 'unfinished',
      calls > 0 && counted(calls, 'call'),
      bytes > 0 && formatBytes(bytes),
      name,
      site && `from ${site}`,
    ]
      .filter(Boolean)
      .join(' · ');
  };
  const names = useMemo(() => <Names lines={lines} ranks={ranks} />, [lines]);
  const cursor = pick && {
    ...spanStyle(view, pickedSpan ?? { startNs: pick.ns, endNs: pick.ns }),
    top: `${(pick.line + 1) * linePixels - scrolled}px`,
  };

  return (
    <>
      <div
        class="lanes"
        ref={scroller}
        style={{ height: `${height + linePixels}px`, '--line-height': `${linePixels}px` }}
        role="application"
        aria-label="Calls and kernels by rank and time"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it answers to the arrow keys
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={({ currentTarget }) => setScrolled(currentTarget.scrollTop)}
      >
        {names}
        <div
          class="stage"
          style={{ height: `${height + linePixels}px` }}
          {...{ onWheel, onPointerDown, onPointerMove, onDblClick }}
        >
          {gapsIn(view, data.detail).map((gap) => (
            <i key={gap.startNs} class="gap" style={spanStyle(view, gap)}>
              {lengthOf(gap) > leastTitledGap * lengthOf(view) && <span>{lackAt(gap)}</span>}
            </i>
          ))}
          {ticksIn(view, Math.max(2, width / tickPixels)).map(({ ns, label }) => (
            <span key={ns} class="tick" style={{ left: percent(placeIn(view, ns)) }}>
              {(1 - placeIn(view, ns)) * width > 7 * label.length && label}
            </span>
          ))}
          {marked && meets(view, marked) && <i class="stretch" style={spanStyle(view, marked)} />}
          <canvas ref={canvas} style={{ height: `${height}px` }} />
          {cursor && <i class="picked" style={cursor} />}
        </div>
      </div>
      <output class="told">{pick ? describe(pick) : help}</output>
    </>
  );
}

function Names({ lines, ranks }: { lines: Line[]; ranks: number[] }) {
  return (
    <div class="names">
      {lines.map((line) =>
        line.track === null ? (
          <b key={line} class={ranks.includes(line.rank) ? 'marked' : undefined}>
            rank {line.rank}
          </b>
        ) : (
          <span key={line}>{line.depth === 0 && line.track}</span>
        ),
      )}
    </div>
  );
}
