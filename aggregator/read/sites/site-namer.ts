// Puts the app's own call site in the place of each recorded one, so that no later pass tells two paths to it apart.
import type { Batch } from '../../model/batch.ts';
import type { TracedProcess } from '../../model/job.ts';

/** A running job can have a path that is newer than `ownSites`, and a damaged trace can have lost one. */
const keyOfPath = /(?<=\+0x[0-9a-f]+)#[0-9a-f]{10}$/;

/** Returns a function that renames the sites of each batch of one reading. Only the list of texts changes. */
export function siteNamer({ ownSites }: TracedProcess): (batch: Batch) => void {
  let known: readonly string[] = [];
  let recordedSites = new Map<number, string>();
  let next = 0;
  return (batch) => {
    const texts = batch.texts as string[];
    if (texts !== known) [known, recordedSites, next] = [texts, new Map(), 0];
    for (; next < texts.length; next++) {
      const text = texts[next];
      if (!text.includes('#')) continue;
      texts[next] = ownSites?.get(text) ?? text.replace(keyOfPath, '');
      if (texts[next] !== text) recordedSites.set(next, text);
    }
    batch.recordedSites = recordedSites;
  };
}
