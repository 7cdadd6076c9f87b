// The words for a picture, shown while it is pointed at or has the keyboard's focus. A `title` shows only to the mouse.
import { useLayoutEffect, useState } from 'preact/hooks';

const widthPixels = 420;

/** The attributes of an element that has such words. */
export const hinted = (words: string) => ({ 'data-hint': words, tabIndex: 0 });

/** One for the whole page. */
export function Hint() {
  const [element, setElement] = useState<HTMLElement | null>(null);
  useLayoutEffect(() => {
    const follow = ({ target }: Event): void => setElement((target as Element).closest?.('[data-hint]') ?? null);
    // Not `pointerover`, which also comes when the keyboard scrolls the page under a resting mouse.
    document.addEventListener('pointermove', follow);
    document.addEventListener('focusin', follow);
    document.addEventListener('keydown', ({ key }) => key === 'Escape' && setElement(null));
  }, []);
  if (!element?.isConnected) return null;
  const { left, bottom } = element.getBoundingClientRect();
  const place = { left: Math.max(0, Math.min(left, innerWidth - widthPixels - 24)) + scrollX, top: bottom + scrollY };
  return (
    <p role="tooltip" style={{ left: `${place.left}px`, top: `${place.top}px`, maxWidth: `${widthPixels}px` }}>
      {element.dataset.hint}
    </p>
  );
}
