// One HTML file that carries its data, its script and its style, and may load nothing else.
import { readFileSync } from 'node:fs';
import { installed } from '../../base/installation.ts';

const policy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

/** `bundle` names a page of templates/report/. `gist` is what a reader without scripts sees, as in a mail preview. */
export function htmlDocument(bundle: string, title: string, gist: string[], data: unknown): string {
  const built = (suffix: string): string => readFileSync(installed('dist', bundle + suffix), 'utf8');
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(title)}</title>
<link rel="icon" href="data:,">
<style>${built('.css')}</style>
</head>
<body>
<noscript><main><h1>${escaped(title)}</h1>${gist.map((text) => `<p>${escaped(text)}</p>`).join('')}
<p>Open this file in a browser with scripts allowed for the charts and tables.</p></main></noscript>
<div id="page"></div>
<script id="data" type="application/json">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script>${built('.js')}</script>
</body>
</html>
`;
}

function escaped(text: string): string {
  return text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}
