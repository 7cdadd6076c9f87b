// Keeps a million range names from the passes that keep something for each name. It only bounds them: which names
// share a row is settled in profile/name-rows.ts.
import { domainOfApi } from '../../tables/records.ts';
import { entry } from '../base/numbers.ts';
import { type Batch, tableLayouts } from '../model/batch.ts';
import { familyOf, mostRows, NameFamily, otherNames } from '../model/name-family.ts';

/** With no more texts than this, a reading is left as it is. */
const fewTexts = 4096;

const textColumns = tableLayouts.flatMap(({ name: table, columns }) =>
  columns.filter(({ name, type }) => type === 'text' && name !== 'communicator').map(({ name }) => ({ table, name })),
);
const isMarker = domainOfApi.map((domain) => domain === 'marker');

/** Of one reading. Its batches come out with one list of texts, even if they go in with several. */
export class NameFolder {
  private texts: string[] | undefined;
  private readonly ids = new Map<string, number>();
  private indexed = 0;
  private readonly families = new Map<string, NameFamily>();
  private rows = 0;
  /** The list that comes in, and by its ids those that go out. */
  private source: readonly string[] = [];
  private rangeIds: number[] = [];
  private plainIds: number[] = [];

  fold(batch: Batch): Batch {
    this.texts ??= batch.texts as string[];
    if (this.texts.length <= fewTexts) return batch;
    if (batch.texts !== this.source) [this.source, this.rangeIds, this.plainIds] = [batch.texts, [], []];
    const isOwnList = batch.texts === this.texts;
    for (const { table, name } of textColumns) {
      const columns = batch[table] as unknown as Record<string, Float64Array>;
      const apis = name === 'name' ? columns.api : undefined;
      if (isOwnList && !apis && name !== 'range') continue;
      const ids = columns[name];
      for (let row = 0; row < batch[table].length; row++) {
        if (name === 'range' || (apis && isMarker[apis[row]])) ids[row] = this.rangeId(ids[row]);
        else if (!isOwnList) ids[row] = this.plainId(ids[row]);
      }
    }
    return { ...batch, texts: this.texts, descriptors: batch.texts };
  }

  private plainId(id: number): number {
    this.plainIds[id] ??= this.idOf(this.source[id]);
    return this.plainIds[id];
  }

  private rangeId(id: number): number {
    if (this.rangeIds[id] === undefined) {
      const name = this.source[id];
      const row = name && this.rowOf(name);
      this.rangeIds[id] = row === name && this.source === this.texts ? id : this.idOf(row);
    }
    return this.rangeIds[id];
  }

  private rowOf(name: string): string {
    const key = familyOf(name);
    if (this.rows >= mostRows) {
      const known = this.families.get(key);
      if (!known?.rows.has(known.rowOf(name))) return otherNames;
    }
    const family = entry(this.families, key, () => new NameFamily(key));
    this.rows -= family.rows.size;
    family.add(name);
    this.rows += family.rows.size;
    return family.rowOf(name);
  }

  private idOf(text: string): number {
    const texts = this.texts as string[];
    for (; this.indexed < texts.length; this.indexed++) {
      if (!this.ids.has(texts[this.indexed])) this.ids.set(texts[this.indexed], this.indexed);
    }
    return this.ids.get(text) ?? texts.push(text) - 1;
  }
}
