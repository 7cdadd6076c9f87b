// The ids under which the timeline holds a batch's texts.
import { Api, domainOfApi, domainOfCall } from '../../../tables/records.ts';
import type { SourceLocation } from '../../model/merge.ts';
import { siteName } from '../wording.ts';
import { type PerfettoFile, TextKind } from './perfetto.ts';

export class Labels {
  /** By `Api`. */
  readonly categories: number[];
  readonly keys: Record<'bytes' | 'site' | 'calls' | 'unfinished', number>;
  private texts: readonly string[] = [];
  private names: number[] = [];
  private sites: number[] = [];

  constructor(
    private readonly file: PerfettoFile,
    private readonly locations: Map<string, SourceLocation>,
  ) {
    const key = (name: string): number => file.intern(TextKind.annotation, name);
    this.categories = domainOfApi.map((domain) => file.intern(TextKind.category, domain));
    this.keys = { bytes: key('bytes'), site: key('site'), calls: key('calls'), unfinished: key('unfinished') };
  }

  /** True if these texts are numbered differently from the last. */
  use(texts: readonly string[]): boolean {
    if (texts === this.texts) return false;
    [this.texts, this.names, this.sites] = [texts, [], []];
    return true;
  }

  name(text: number): number {
    this.names[text] ??= this.file.intern(TextKind.name, this.texts[text] || '(no name)');
    return this.names[text];
  }

  category(api: number, text: number): number {
    if (api !== Api.hipRuntime) return this.categories[api] ?? this.categories[0];
    return this.file.intern(TextKind.category, domainOfCall(api, this.texts[text]));
  }

  site(text: number): number {
    const address = this.texts[text];
    this.sites[text] ??= this.file.intern(
      TextKind.value,
      siteName({ address, function: null, file: null, line: null, ...this.locations.get(address) }),
    );
    return this.sites[text];
  }
}
