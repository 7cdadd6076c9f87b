// The page's address holds the section and the finding in focus, as in `#time?finding=2`. So Back restores the marks,
// and a link that is passed on opens the same view.
import { useLayoutEffect, useState } from 'preact/hooks';

/** `finding` counts from 0 here, and from 1 in the address. */
export function linkTo(section: string, finding: number | null): string {
  return finding === null ? `#${section}` : `#${section}?finding=${finding + 1}`;
}

function readAddress(arrives: boolean): { section: string; finding: number | null; arrives: boolean } {
  const [section, query] = location.hash.slice(1).split('?');
  const finding = Number(new URLSearchParams(query).get('finding'));
  return { section, finding: finding > 0 ? finding - 1 : null, arrives };
}

/** The finding that the address names. Following a link also scrolls to its section, and puts the keyboard there. */
export function useAddressedFinding(): number | null {
  const [address, setAddress] = useState(() => readAddress(true));
  useLayoutEffect(() => {
    window.onpopstate = () => setAddress(readAddress(history.state === null && location.hash !== ''));
    document.onclick = (event) => {
      const link = (event.target as Element).closest('a[href^="#"]')?.getAttribute('href');
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (link !== location.hash) history.pushState(null, '', link);
      setAddress(readAddress(true));
    };
  }, []);
  useLayoutEffect(() => {
    // Back and Forward find this state, and leave the scrolling to the browser.
    history.replaceState('seen', '');
    const section = address.arrives ? document.getElementById(address.section) : null;
    section?.focus({ preventScroll: true });
    section?.scrollIntoView();
  }, [address]);
  return address.finding;
}
