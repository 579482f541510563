// Measures the built command beside its peers, in one run. Name parts to run only those.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { CONTENDERS, type Name } from './contenders.ts';
import { memory, modelOverhead, startUp } from './footprint.ts';
import { dnsLoad, HTTP, type Load, mqttLoad, redisLoad } from './loads.ts';
import { freePort, installPeers, median, start } from './programs.ts';
import { atLeast, HEADING, printRows, type Row } from './report.ts';
import { transfers } from './transfers.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: 'string', default: '5' }, secs: { type: 'string', default: '2' } },
});
const [ROUNDS, SECS] = [Number(values.rounds), Number(values.secs)];
/** The JVM needs far longer than V8 to reach its speed. */
const WARM_UP_SECS: Partial<Record<Name, number>> = { WireMock: 30 };

type Comparison = [work: string, ours: Name, other: Name, target?: number];

/** The servers take turns, round after round, so that a busy moment of the machine falls on all of them. */
async function compare(loadFor: (name: Name) => Load, comparisons: Comparison[]): Promise<Row[]> {
  const names = [...new Set(comparisons.flatMap(([, ours, other]) => [ours, other]))];
  const entrants = [];
  for (const name of names) {
    const [load, port] = [loadFor(name), await freePort()];
    entrants.push({
      name,
      load,
      rates: [] as number[],
      server: await start(await CONTENDERS[name](port), port, load.check),
    });
    await load.run(port, WARM_UP_SECS[name] ?? SECS);
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { load, server, rates } of entrants) {
      rates.push(await load.run(server.port, SECS));
      await load.check(server.port);
    }
  }
  await Promise.all(entrants.map(({ server }) => server.stop()));
  const rates = Object.fromEntries(entrants.map(({ name, rates }) => [name, median(rates)]));
  const shown = (name: Name): string => `${Math.round(Number(rates[name])).toLocaleString('en')}/s`;
  return comparisons.map(([work, ours, other, target]) => [
    work,
    shown(ours),
    `${other} ${shown(other)}`,
    ...atLeast(Number(rates[ours]) / Number(rates[other]), target),
  ]);
}

const PARTS: Record<string, () => Promise<Row[]>> = {
  http: () =>
    compare(
      () => HTTP,
      [
        ['HTTP, static rule', 'one rule', 'node:http', 0.9],
        ['HTTP, static rule', 'one rule', 'WireMock', 2.5],
        ['HTTP, static rule', 'one rule', 'mountebank', 2.5],
        ['The same, with `--journal FILE`', 'one rule, --journal FILE', 'node:http'],
        ['The last of 1,000 rules', '1,000 rules', 'one rule', 0.8],
      ],
    ),
  scripts: () =>
    compare(
      () => HTTP,
      (['resident script', 'plain script'] as const).flatMap((name): Comparison[] => [
        [`HTTP, sandboxed ${name}`, name, 'node:http', 0.6],
        [`HTTP, sandboxed ${name}`, name, 'mountebank injection', 3],
      ]),
    ),
  async redis() {
    const rows: Row[] = [];
    for (const [command, pipeline] of [
      ['get', 1],
      ['set', 1],
      ['get', 16],
      ['set', 16],
    ] as const) {
      const work = `Redis ${command.toUpperCase()}${pipeline > 1 ? `, ${pipeline} pipelined` : ''}`;
      rows.push(
        ...(await compare(
          () => redisLoad(command, pipeline),
          [[work, 'key store', 'redis-server', pipeline > 1 ? undefined : 0.75]],
        )),
      );
    }
    return rows;
  },
  async mqtt() {
    const rows: Row[] = [];
    for (const qos of [0, 1] as const)
      rows.push(
        ...(await compare(() => mqttLoad(qos), [[`MQTT messages, QoS ${qos}`, 'MQTT broker', 'mosquitto', 0.5]])),
      );
    return rows;
  },
  dns: () =>
    compare(
      (name) => dnsLoad(name === 'dgram echo'),
      [
        ['DNS rule', 'DNS rule', 'dgram echo', 0.6],
        ['DNS rule', 'DNS rule', 'unbound'],
      ],
    ),
  transfers: () => transfers(ROUNDS),
  start: startUp,
  memory,
  model: modelOverhead,
};

const unknown = positionals.find((name) => !(name in PARTS));
if (unknown || !(ROUNDS >= 1 && SECS >= 1)) {
  console.error(`Usage: npm run bench -- [--rounds N] [--secs N] [${Object.keys(PARTS).join('] [')}]`);
  process.exit(2);
}
installPeers();
console.log(
  `${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}. Medians of ${ROUNDS} rounds of ${SECS} s.\n\n${HEADING}`,
);
for (const [name, measure] of Object.entries(PARTS)) {
  if (positionals.length === 0 || positionals.includes(name)) printRows(await measure());
}
