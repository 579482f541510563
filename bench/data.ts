// Seconds from starting the built command with a CSV file to the first right answer about it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import mysql from 'mysql2/promise';
import pg from 'pg';

const NETGET = fileURLToPath(new URL('../dist/cli/netget.cjs', import.meta.url));
const SIZES = [1, 100_000, 1_000_000];
const ROUNDS = 3;
const host = '127.0.0.1';

const COUNTERS: Record<string, (port: number) => Promise<unknown>> = {
  async mysql(port) {
    const client = await mysql.createConnection({ host, port, rowsAsArray: true });
    return String((await client.query('select count(*) from people').finally(() => client.destroy()))[0]);
  },
  async postgresql(port) {
    const client = new pg.Client({ host, port, user: 'u' });
    await client.connect();
    return (await client.query('select count(*) from people').finally(() => client.end())).rows[0].count;
  },
  async redis(port) {
    const client = new Redis(port, host);
    return client.dbsize().finally(() => client.disconnect());
  },
};

function csv(rows: number): string {
  const row = (n: number): string =>
    `${n},Person ${n},p${n}@example.test,${n % 9000}.25,20${10 + (n % 15)}-03-${10 + (n % 18)}\n`;
  return `id,name,email,balance,joined\n${Array.from({ length: rows }, (_, at) => row(at + 1)).join('')}`;
}

async function secondsToAnswer(protocol: string, folder: string, rows: number): Promise<number> {
  const ready = join(folder, 'ready.json');
  rmSync(ready, { force: true });
  const flags = ['--server', protocol, '--port', '0', '--data', join(folder, 'people.csv'), '--ready-file', ready];
  const start = performance.now();
  const child = spawn(process.execPath, [NETGET, '--no-model', ...flags, '--server-params', '{"max_store_mb":2048}'], {
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  try {
    while (!existsSync(ready)) {
      if (child.exitCode !== null || child.signalCode) throw new Error(`${protocol} did not start`);
      await sleep(10);
    }
    const count = await COUNTERS[protocol]?.(JSON.parse(readFileSync(ready, 'utf8')).servers[0].port);
    if (Number(count) !== rows) throw new Error(`${protocol} holds ${count} of ${rows} rows`);
    return (performance.now() - start) / 1000;
  } finally {
    child.kill();
    await exited;
  }
}

const folder = mkdtempSync(join(tmpdir(), 'netget-bench-'));
try {
  console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}. Medians of ${ROUNDS}, in seconds.`);
  console.log(
    '| Store | 1 row | 100,000 rows | 1,000,000 rows | Ten times the rows, less the start |\n|---|---|---|---|---|',
  );
  for (const protocol of Object.keys(COUNTERS)) {
    const medians: number[] = [];
    for (const rows of SIZES) {
      writeFileSync(join(folder, 'people.csv'), csv(rows));
      const times: number[] = [];
      for (let round = 0; round < ROUNDS; round++) times.push(await secondsToAnswer(protocol, folder, rows));
      medians.push(Number(times.sort((a, b) => a - b)[ROUNDS >> 1]));
    }
    const [one = 0, small = 0, large = 0] = medians;
    const growth = ((large - one) / (small - one)).toFixed(1);
    console.log(`| ${protocol} | ${medians.map((time) => time.toFixed(1)).join(' | ')} | ${growth} times |`);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
