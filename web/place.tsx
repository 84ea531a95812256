/** All that is on show lives in the address, so that any link can be shared. */
import type { AnchorHTMLAttributes, VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

const KEYS = ['view', 'q', 'service', 'type', 'metric', 'scope', 'rule', 'range', 'value', 'labels'] as const;

export type Place = Record<(typeof KEYS)[number], string>;

function currentPlace(): Place {
  const parameters = new URLSearchParams(location.search);
  return Object.fromEntries(KEYS.map((key) => [key, parameters.get(key) ?? ''])) as Place;
}

function hrefOf(place: Partial<Place>): string {
  const query = new URLSearchParams(KEYS.flatMap((key) => (place[key] ? [[key, place[key]]] : []))).toString();
  return query === '' ? location.pathname : `?${query}`;
}

/** `replace` keeps a step, such as a keystroke, out of the browser's history. */
export function go(place: Partial<Place>, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', hrefOf(place));
  dispatchEvent(new PopStateEvent('popstate'));
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useLayoutEffect(() => {
    const update = (): void => setPlace(currentPlace());
    addEventListener('popstate', update);
    return () => removeEventListener('popstate', update);
  }, []);
  return place;
}

type LinkProps = { to: Partial<Place> } & Pick<AnchorHTMLAttributes, 'class' | 'children' | 'aria-current'>;

export function Link({ to, ...attributes }: LinkProps): VNode {
  function follow(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  }
  return <a href={hrefOf(to)} onClick={follow} {...attributes} />;
}
