export type NameFilter = (name: string) => boolean;

/** Takes time in proportion to pattern × name at worst, where a regular expression could take exponential time. */
function matches(pattern: string[], name: string[]): boolean {
  let inPattern = 0;
  let inName = 0;
  let lastStar = -1;
  let nameAtStar = 0;
  while (inName < name.length) {
    const symbol = pattern[inPattern];
    if (symbol === '*') {
      lastStar = inPattern++;
      nameAtStar = inName;
    } else if (symbol === '?' || symbol === name[inName]) {
      inPattern++;
      inName++;
    } else if (lastStar >= 0) {
      inPattern = lastStar + 1;
      inName = ++nameAtStar;
    } else {
      return false;
    }
  }
  while (pattern[inPattern] === '*') inPattern++;
  return inPattern === pattern.length;
}

/** Tells whether a name matches any of the globs, in which `*` is any run of characters and `?` is one. */
export function anyGlob(globs: readonly string[]): NameFilter {
  const patterns = globs.map((glob) => Array.from(glob));
  return (name) => {
    if (patterns.length === 0) return false;
    const characters = Array.from(name);
    return patterns.some((pattern) => matches(pattern, characters));
  };
}
