import { anyGlob, type NameFilter } from '../../../contract/globs.ts';
import type { RollupCondition } from '../../../contract/rollup.ts';
import { textOf, type Events } from '../../batch/events.ts';
import { LABEL_NAMES, normalise, toLegacyName } from '../../batch/naming.ts';

export type Labels = ReadonlyMap<string, string>;

export const NAME = '__name__';

/** The names under which a label may arrive, so that a rule can say `service.name` as well as `service_name`. */
export function spellingsOf(name: string): string[] {
  const normal = normalise(name, LABEL_NAMES);
  return [...new Set([name, normal, toLegacyName(normal, LABEL_NAMES)])];
}

function testsOf(globs: Record<string, string> = {}): { spellings: string[]; matches: NameFilter }[] {
  return Object.entries(globs).map(([name, glob]) => ({ spellings: spellingsOf(name), matches: anyGlob([glob]) }));
}

export function valueOf(labels: Labels, spellings: readonly string[]): string {
  return labels.get(spellings.find((name) => labels.has(name)) ?? '') ?? '';
}

/** A rule's condition in three parts: what is asked of a family, of a label set, and of each point. */
export class Condition {
  readonly #name: NameFilter | undefined;
  readonly #labels: ReturnType<typeof testsOf>;
  readonly #notLabels: ReturnType<typeof testsOf>;
  readonly #body: NameFilter | undefined;
  readonly #min: number;
  readonly #max: number;
  readonly isAboutPoints: boolean;

  constructor({ name, labels, not_labels, body, min, max }: RollupCondition = {}) {
    this.#name = name === undefined ? undefined : anyGlob([name]);
    this.#labels = testsOf(labels);
    this.#notLabels = testsOf(not_labels);
    this.#body = body === undefined ? undefined : anyGlob([body]);
    this.#min = min ?? -Infinity;
    this.#max = max ?? Infinity;
    this.isAboutPoints = (body ?? min ?? max) !== undefined;
  }

  get labelNames(): string[] {
    return [...this.#labels, ...this.#notLabels].flatMap(({ spellings }) => spellings);
  }

  takesName(output: string, original: string): boolean {
    return this.#name === undefined || this.#name(output) || this.#name(original);
  }

  takesLabels(labels: Labels): boolean {
    return (
      this.#labels.every(({ spellings, matches }) => matches(valueOf(labels, spellings))) &&
      !this.#notLabels.some(({ spellings, matches }) => matches(valueOf(labels, spellings)))
    );
  }

  takesPoint(value: number, events: Events | undefined, point: number): boolean {
    if (!this.isAboutPoints) return true;
    return value >= this.#min && value <= this.#max && (this.#body === undefined || this.#body(textOf(events!, point)));
  }
}
