// Runs the same tests in Chromium and in the system's own Firefox, which is driven over WebDriver BiDi.
// playwright-core is held at 1.64: later ones send a command that Firefox ESR 153 does not know.
import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { chromium, firefox } from 'playwright-core';
import { afterAll, beforeAll, describe, expect } from 'vitest';

const limitMs = 60_000;

/** Neither may look a name up or use a proxy, so they reach no server. One is light and the other dark. */
const engines = {
  Chromium: {
    type: chromium,
    executablePath: ['/usr/bin/chromium', '/usr/bin/chromium-browser', '/usr/bin/google-chrome'].find(existsSync),
    args: ['--host-resolver-rules=MAP * ~NOTFOUND', '--no-proxy-server'],
  },
  Firefox: {
    type: firefox,
    executablePath: ['/usr/bin/firefox-esr', '/usr/bin/firefox'].find(existsSync),
    channel: 'moz-firefox',
    firefoxUserPrefs: {
      'network.dns.disabled': true,
      'network.trr.mode': 5,
      'network.proxy.type': 0,
      'network.captive-portal-service.enabled': false,
      'layout.css.prefers-color-scheme.content-override': 0,
      'dom.ipc.processPrelaunch.enabled': false,
    },
  },
};

/**
 * `define` states tests, and is called once for each engine with `visit(file, use, hash)` and its name. `visit` opens
 * a page and runs `use(page, texts)` on it. The page may neither complain nor ask for anything.
 */
export function inBrowsers(title, define) {
  for (const [name, { type, ...options }] of Object.entries(engines)) {
    describe.skipIf(!options.executablePath)(`${title} (need ${name})`, () => {
      let [browser, page, complaints, requests] = [null, null, [], []];
      beforeAll(async () => {
        browser = await type.launch({ ...options, timeout: limitMs });
        page = await browser.newPage();
        page.setDefaultTimeout(limitMs);
        page.on('console', (message) => complaints.push(message.text()));
        page.on('pageerror', (error) => complaints.push(error.message));
        page.on('request', (request) => requests.push(request.url()));
      });
      afterAll(() => browser?.close());

      let visits = 0;
      define(async (file, use, hash = '') => {
        // Without a query of its own, a second visit would only move within the first.
        const url = `${pathToFileURL(file).href}?${++visits}`;
        [complaints, requests] = [[], []];
        await page.goto(url + hash);
        await use(page, (selector) => page.locator(selector).allInnerTexts());
        expect(await page.innerText('main')).not.toMatch(/NaN|undefined|\[object/);
        expect(complaints).toEqual([]);
        expect(requests.filter((request) => !request.startsWith(url) && request !== 'data:,')).toEqual([]);
      }, name);
    });
  }
}

/** Playwright's own `goBack` waits in Firefox for a load that never comes. */
export function goBack(page) {
  return page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener('popstate', () => setTimeout(resolve), { once: true });
        history.back();
      }),
  );
}
