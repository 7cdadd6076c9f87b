// One tar file that reports the same anywhere: the traces as they are, and their call sites resolved.
import { createReadStream, createWriteStream, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pack as tar } from 'tar-stream';
import { InputError, UsageError } from '../base/errors.ts';
import { groupBy } from '../base/lists.ts';
import { attachmentSuffix, bundleSuffix } from '../model/file-names.ts';
import type { FilePart, Job } from '../model/job.ts';
import { readAttachments } from '../read/attachments.ts';
import { discover } from '../read/discover.ts';
import { nothingToRead } from '../read/job.ts';
import { siteLocator } from '../read/locate.ts';
import { type Surveyed, survey } from '../read/survey.ts';
import { withTrace } from '../store/trace-file.ts';

export async function pack(path: string, bundle: string): Promise<{ traces: number; skipped: Job['skipped'] }> {
  if (!bundle.toLowerCase().endsWith(bundleSuffix))
    throw new UsageError(`name the bundle ${bundle}${bundleSuffix}, so that it is read as one`);
  const { traces, importable, attachments, skipped } = await discover([path]);
  const surveyed = survey(traces, skipped, () => {});
  const parts = [...surveyed.map(({ trace }) => trace), ...importable];
  if (parts.length === 0) throw nothingToRead([path], skipped);
  const attachment = await readAttachments(attachments, skipped);
  // One path can have held another build in each run.
  for (const alike of groupBy(surveyed, ({ info }) => info.libraries).values())
    await siteLocator(alike, attachment.sites)(sitesIn(alike));

  const archive = tar();
  const partial = join(dirname(bundle), `.${basename(bundle)}.${process.pid}`);
  const fill = async (): Promise<void> => {
    archive.entry({ name: `job${attachmentSuffix}` }, JSON.stringify(attachment));
    for (const part of parts) {
      const name = relative(path, part.label) || basename(part.label);
      await pipeline(contentOf(part), archive.entry({ name, size: part.bytes }) as unknown as NodeJS.WritableStream);
    }
    archive.finalize();
  };
  try {
    await Promise.all([pipeline(archive, createWriteStream(partial, { flush: true })), fill()]);
    renameSync(partial, bundle);
  } catch (error) {
    archive.destroy();
    rmSync(partial, { force: true });
    throw new InputError(
      `cannot write ${bundle} (${(error as NodeJS.ErrnoException).code ?? (error as Error).message}); name another place with -o`,
    );
  }
  return { traces: parts.length, skipped };
}

function contentOf({ path, offset, bytes }: FilePart): AsyncIterable<Buffer> | Buffer[] {
  return bytes === 0 ? [] : createReadStream(path, { start: offset, end: offset + bytes - 1 });
}

function sitesIn(surveyed: Surveyed[]): Set<string> {
  const sites = new Set<string>();
  for (const { trace } of surveyed) {
    withTrace(trace, (file) => {
      const state = file.state();
      for (const batches of [file.events(), state ? [state] : []]) {
        for (const { call, total, texts } of batches)
          for (const id of new Set([...call.site, ...total.site])) sites.add(texts[id]);
      }
    });
  }
  return sites;
}
