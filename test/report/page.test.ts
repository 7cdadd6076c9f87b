// All tests of the pages are run from this one file, so that they share a browser for each engine.
import { inBrowsers } from '../support/browsers.ts';
import closer from './pages/closer.ts';
import diff from './pages/diff.ts';
import evidence from './pages/evidence.ts';
import shares from './pages/shares.ts';
import tables from './pages/tables.ts';

inBrowsers('the pages', (visit, engine) => {
  for (const define of [shares, evidence, tables, closer, diff]) define(visit, engine);
});
