/** A gateway in this process, with a real spool, for tests that send more inputs than sockets could carry in time. */
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { Ingest } from '../../collector/ingest/ingest.ts';
import { InflightBudget } from '../../collector/receivers/inflight.ts';
import { Pacer } from '../../collector/receivers/pacer.ts';
import { RequestLog } from '../../collector/receivers/request-log.ts';
import { Spool } from '../../collector/spool/spool.ts';
import { Tenants } from '../../collector/tenants/tenants.ts';
import { configSchema } from '../../contract/config.ts';
import { effectiveSettings } from '../../contract/settings.ts';
import { tenant } from './collector.ts';
import { scratchDir } from './scratch.ts';

/** `errors` collects what is logged as the collector's own fault, and `times` the first time in each Batch. */
export function openGateway(settings = {}) {
  const config = configSchema.parse({ tenants: [tenant(1001)], ...settings });
  const errors: string[] = [];
  const logger = pino({ level: 'error' }, { write: (line) => errors.push(line) });
  const registry = new Registry();
  const limits = () => config.limits;
  const spool = new Spool(scratchDir('spool'), { logger, registry });
  spool.configure({ spool: config.spool, readers: [], tenants: 1 });
  const tenants = new Tenants();
  tenants.prepare(config, effectiveSettings(config))();
  const gateway = {
    tenants,
    limits,
    ingest: new Ingest({ spool, metadata: { observerFor: () => undefined }, registry, limits }),
    inflight: new InflightBudget(limits, registry),
    pacer: new Pacer(),
    requests: new RequestLog(logger, registry),
  };
  const times: number[] = [];
  gateway.ingest.withholding = (_dataid, batch) => void times.push(batch.pointTimeMs[0]);
  return { gateway, config, errors, times, close: () => spool.close() };
}
