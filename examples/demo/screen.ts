/** What the demo prints. */
import { styleText } from 'node:util';

export function step(title: string) {
  console.log(`\n${styleText('bold', `== ${title}`)}`);
}

export function say(text: string) {
  console.log(text.trimEnd().replace(/^/gm, '   '));
}

export function command(line: string, output: string) {
  say(`${styleText('dim', `$ ${line}`)}\n${output}`);
}

/** A query and its result, with only the named labels. */
export function series(query: string, result, labels: string[]) {
  const lines = result.map(
    ({ metric, value }) => `{${labels.map((label) => `${label}="${metric[label] ?? ''}"`).join(', ')}} ${value[1]}`,
  );
  say(`${styleText('dim', `PromQL> ${query}`)}\n${lines.sort().join('\n') || '(nothing)'}`);
}
