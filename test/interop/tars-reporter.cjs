// A server that reports through the makers' own packages: node tars-reporter.cjs CONFIG_FILE TOKEN
const { stat, property, POLICY } = require('@tars/monitor');
const { StatFProxy, StatMicMsgHead, StatMicMsgBody } = require('@tars/monitor/stat/StatFProxy.js').tars;
const { client } = require('@tars/rpc');
const stream = require('@tars/stream');

const [configFile, token] = process.argv.slice(2);
stat.init(configFile);
property.init(configFile);
stat.reportInterval = property.reportInterval = 50;

const call = {
  masterName: `X-BK-TOKEN:${token}:Shop.Cart@1.2`,
  slaveName: 'Shop.Pay.sz1',
  interfaceName: 'pay',
  masterIp: '',
  slaveIp: '10.0.0.2',
  slavePort: 9000,
  bFromClient: true,
};
stat.report(call, stat.TYPE.SUCCESS, 8);
stat.report(call, stat.TYPE.SUCCESS, 150);
stat.report(call, stat.TYPE.TIMEOUT);

const policies = [new POLICY.Sum(), new POLICY.Avg(), new POLICY.Count(), new POLICY.Max(), new POLICY.Min()];
const queue = property.create('queue.len', [...policies, new POLICY.Distr([10, 100])]);
for (const length of [3, 40, 500]) queue.report(length);

// The reporters never ask for an answer, so these calls do.
const entries = new stream.Map(StatMicMsgHead, StatMicMsgBody);
entries.put(
  Object.assign(new StatMicMsgHead(), { masterName: 'Shop.Mail', slaveName: 'Shop.Pay' }),
  Object.assign(new StatMicMsgBody(), { count: 5 }),
);
const proxy = client.stringToProxy(StatFProxy, stat.StatObj);
const answerTo = (key) =>
  proxy.reportMicMsg(entries, true, { context: { 'X-BK-TOKEN': key } }).then(
    ({ response }) => response.return,
    ({ response }) => response.error,
  );
void Promise.all([answerTo(token), answerTo('wrong')]).then((answers) => console.log(JSON.stringify({ answers })));
