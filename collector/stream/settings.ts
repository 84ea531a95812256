import type { Config } from '../../contract/config.ts';
import { STEP_MS, STEPS, type Step } from '../../contract/rollup-answers.ts';
import type { StreamConfig } from '../../contract/rollup-config.ts';
import type { ExportTarget } from '../../contract/rollup.ts';
import type { Rule } from './rules/rule.ts';

/** What the worker needs of the config, apart from the rules. It may change at any time. */
export interface Settings extends Omit<StreamConfig, 'otlp'> {
  /** Those that the administrator has set up. */
  targets: ExportTarget[];
  /** Rows are written early once this much of the spool waits for them. */
  maxUnkeptBytes: number;
}

const MAX_UNKEPT_BYTES = 512 * 1024 * 1024;

export function settingsOf({ stream, spool }: Config, targets: ExportTarget[]): Settings {
  return { ...stream, targets, maxUnkeptBytes: Math.min(MAX_UNKEPT_BYTES, spool.max_bytes / 8) };
}

export function stepsOf({ downsample, function: name }: Pick<Rule, 'downsample' | 'function'>): Step[] {
  return downsample && name !== 'records' ? [...STEPS] : ['minute'];
}

/** The start of the oldest row that is kept: the one in which the retention ends. */
export function oldestRowMs({ retention }: Settings, rule: Pick<Rule, 'function'>, step: Step, nowMs: number): number {
  const keptMs = retention[rule.function === 'records' ? 'records' : step];
  return Math.floor((nowMs - keptMs) / STEP_MS[step]) * STEP_MS[step];
}
