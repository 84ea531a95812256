import { expect, it } from 'vitest';
import { SelfReporters } from '../../../collector/receivers/tars/self-reporters.ts';
import { ViewRules } from '../../../collector/receivers/tars/stat-views.ts';
import { tarsSchema } from '../../../contract/tars-config.ts';

const config = tarsSchema.parse({ is_derive_server_view: true, disable_aggregate: true });
const name = (service: string) => ({ service, set: '', version: '' });

/** Each function takes the minute of a report. `call` says whether the callee's series were derived from it. */
function watch() {
  const rules = new ViewRules(config, new SelfReporters());
  const views = (role: string, minute: number, callee: string) =>
    rules.viewsOf(
      { caller: name('Shop.Cart'), callee: name(callee), method: 'pay', callerIp: '', calleeIp: '10.0.0.2', code: 0 },
      { role, dataid: 1001, appName: '', address: '10.0.0.1' },
      minute * 60_000,
    );
  return {
    selfReport: (minute: number, callee = 'Shop.Pay') => void views('server', minute, callee),
    call: (minute: number, callee = 'Shop.Pay') =>
      views('client', minute, callee).some(({ role }) => role === 'server'),
  };
}

it('never derives a callee that reports for itself, however rarely it is called and whoever reports first', () => {
  const { selfReport, call } = watch();
  selfReport(0);
  for (const minute of [20, 80, 1500]) {
    expect(call(minute)).toBe(false);
    selfReport(minute + 1);
    expect(call(minute + 2)).toBe(false);
  }
});

it('derives a callee again once its calls have gone unreported, until it next reports', () => {
  const { selfReport, call } = watch();
  selfReport(0);
  expect([1, 2, 3, 4, 5, 6, 7].filter((minute) => call(minute))).toEqual([6, 7]);
  selfReport(8);
  expect(call(9)).toBe(false);
});

it('forgets the callees that reported longest ago when there are too many', () => {
  const { selfReport, call } = watch();
  selfReport(0, 'Shop.Gone');
  for (let index = 0; index < 100_000; index++) {
    selfReport(0, `Shop.S${index}`);
    if (index % 10_000 === 0) selfReport(0);
  }
  expect([call(0, 'Shop.Gone'), call(0)]).toEqual([true, false]);
});
