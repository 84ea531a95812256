import type {
  RecordsAnswer,
  RecordsQuery,
  RulesAnswer,
  SeriesAnswer,
  SeriesQuery,
  TopAnswer,
  TopQuery,
} from '../../contract/rollup-answers.ts';
import type { RollupFunction } from '../../contract/rollup.ts';
import { quote, RequestError } from '../wire/request-error.ts';
import type { AlarmTest, Breaches } from './alarms/breaches.ts';
import type { Call } from './engine-thread.ts';
import type { Answer } from './engine.ts';
import type { Rule } from './rules/rule.ts';
import { stepsOf } from './settings.ts';

const MAX_READS = 64;

/** What readers can ask of roll-ups. Every method throws a `RequestError` that is fit for a tenant to see. */
export abstract class Reads {
  #reads = 0;

  protected abstract readonly call: Call;
  /** As configured; throws if roll-ups are off. */
  protected abstract rulesToRead(dataid: number): Rule[];
  protected abstract onFailedRead(error: Error): void;

  async rules(dataid: number): Promise<RulesAnswer> {
    const rules = this.rulesToRead(dataid);
    const stored = rules.length === 0 ? [] : await this.#guard(() => this.call('storedRules', dataid));
    return {
      rules: rules.map((rule) => ({
        name: rule.name,
        revision: rule.revision,
        source: rule.source,
        function: rule.function as RollupFunction,
        by: rule.by,
        steps: stepsOf(rule),
        suspended: rule.suspend,
        earlier_revisions: stored
          .filter(({ name, revision }) => name === rule.name && revision !== rule.revision)
          .map(({ revision }) => revision),
      })),
    };
  }

  series(dataid: number, query: SeriesQuery): Promise<SeriesAnswer> {
    return this.#read(dataid, query, (rule) => this.call('series', rule, query));
  }

  breaches(dataid: number, query: SeriesQuery, test: AlarmTest): Promise<Breaches> {
    return this.#read(dataid, query, (rule) => this.call('breaches', rule, query, test));
  }

  top(dataid: number, query: TopQuery): Promise<TopAnswer> {
    return this.#read(dataid, query, (rule) => this.call('top', rule, query));
  }

  records(dataid: number, query: RecordsQuery): Promise<RecordsAnswer> {
    return this.#read(dataid, query, (rule) => this.call('records', rule, query));
  }

  async #read<Body>(
    dataid: number,
    { rule: name, revision }: Pick<SeriesQuery, 'rule' | 'revision'>,
    ask: (rule: Rule) => Promise<Answer<Body>>,
  ): Promise<Body> {
    let rule = this.rulesToRead(dataid).find((candidate) => candidate.name === name);
    if (rule === undefined) throw new RequestError(404, `DataID ${dataid} has no roll-up rule ${quote(name)}`);
    if (revision !== undefined && revision !== rule.revision) {
      const stored = await this.#guard(() => this.call('storedRules', dataid));
      rule = stored.find((candidate) => candidate.name === name && candidate.revision === revision);
      if (rule === undefined) throw new RequestError(404, `rule ${name} has no rows of revision ${quote(revision)}`);
    }
    const answer = await this.#guard(() => ask(rule));
    if ('refusal' in answer) throw new RequestError(answer.status, answer.refusal);
    return answer.body;
  }

  async #guard<Result>(read: () => Promise<Result>): Promise<Result> {
    if (this.#reads >= MAX_READS) throw new RequestError(503, 'too many reads are waiting; try again shortly');
    this.#reads++;
    try {
      return await read();
    } catch (error) {
      this.onFailedRead(error as Error);
      throw new RequestError(503, "the roll-ups' database cannot be read; the collector's log says why");
    } finally {
      this.#reads--;
    }
  }
}
