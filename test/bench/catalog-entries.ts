import { observed } from '../support/catalog.ts';

const SYSTEMS = 'db grpc http jvm kafka nginx redis runtime storage worker'.split(' ');
const SUBJECTS = 'cache client connection consumer heap lock pool query queue request retry server session'.split(' ');
const MEASURES = 'age bytes count duration errors lag size total usage wait'.split(' ');
const WORDS = (
  'active after allocated and average before between by current during each failed for from idle in incoming ' +
  'number of open outgoing pending per processed received rejected sent since spent started the time waiting'
).split(' ');
const CHINESE = '请求 耗时 订单 数量 库存 连接 队列 等待 失败 成功 缓存 命中 内存 使用 当前 累计 用户 支付'.split(' ');

/** A repeatable choice among `items`. */
function pick(items: string[], index: number, salt: number) {
  const mixed = Math.imul((index + salt * 0x9e3779b1) ^ (index >>> 7), 0x85ebca6b);
  return items[(Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 8) % items.length];
}

/**
 * Entry `index` of `count`. Every name differs, which is the hardest case for an index, and each system's metrics
 * come together, as do a service's. A third of the descriptions are Chinese.
 */
export function benchEntry(index: number, count: number) {
  const system = SYSTEMS[Math.floor((index / count) * SYSTEMS.length)];
  const name = `${system}.${pick(SUBJECTS, index, 1)}.${pick(MEASURES, index, 2)}.${index}`;
  const words = (items: string[], length: number) => Array.from({ length }, (_, at) => pick(items, index, 3 + at));
  const description = index % 3 === 0 ? words(CHINESE, 6).join('') : words(WORDS, 8).join(' ');
  return observed({
    service: `service-${Math.floor(index / 1000)}`,
    metric: name.replaceAll('.', '_'),
    name,
    description: index % 100_000 === 99_999 ? `${description} 鲸 Größe` : description,
    type: index % 2 === 0 ? 'gauge' : 'counter',
  });
}
