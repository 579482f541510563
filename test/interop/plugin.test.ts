import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { netget, start, startNetget } from '../support/programs.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { daemon, output } from './peers.ts';
import { terminal } from './terminal.ts';

const path = (file) => fileURLToPath(new URL(file, import.meta.url));
const GAUGE = ['--no-model', '--plugin', path('../../examples/plugin/gauge.mjs')];

test("nc talks to the example's server, and the journal has it", async () => {
  const { port, journal } = await startNetget([...GAUGE, '--load', path('../../examples/plugin/gauge.yaml')]);
  const input = 'READ boiler\r\nHELLO\nREAD attic\n';
  expect(await output('nc', ['-N', '127.0.0.1', `${port}`], { input })).toBe('VALUE 71.5\nERROR syntax\nUNKNOWN\n');
  await until(() => journal().length === 2);
  expect(journal()).toMatchObject([
    { protocol: 'gauge', event: 'gauge_read', answered_by: 'rule', data: { sensor: 'boiler' } },
    { answered_by: 'store' },
  ]);
});

test('nc talks to a binary server over TCP and UDP, on one port', async () => {
  const flags = ['--no-model', '--plugin', path('../plugins/adder.mjs'), '--server', 'adder', '--port', '0'];
  const { port } = await startNetget(flags);
  expect(await output('nc', ['-N', '127.0.0.1', `${port}`], { input: Buffer.of(2, 60, 5) })).toBe('\0A');
  const nc = start('nc', ['-u', '127.0.0.1', `${port}`]);
  nc.child.stdin.write(Buffer.of(60, 6));
  expect(await until(nc.stdout)).toBe('\0B');
});

test("the example's client talks to nc", async () => {
  const port = await freePort();
  const nc = await daemon('nc', ['-lvn', '127.0.0.1', `${port}`], 'Listening');
  const steps = JSON.stringify([{ type: 'read_sensor', sensor: 'boiler' }]);
  const client = netget([...GAUGE, '--client', 'gauge', '--connect', `127.0.0.1:${port}`, '--client-steps', steps]);
  expect(await until(nc.stdout)).toBe('READ boiler\n');
  nc.child.stdin.write('ALARM fire\nVALUE 3\n');
  expect(await client).toMatchObject({ status: 0, stdout: 'ALARM fire\nboiler: 3\n' });
});

test('the terminal UI starts it from a sentence, and shows its exchanges', async () => {
  const term = await terminal(GAUGE);
  await term.enter('gauge server on port 0');
  const [, port] = /Try: nc 127.0.0.1 (\d+)/.exec(await term.printed(/Try: nc 127.0.0.1 \d+/));
  expect(await output('nc', ['-N', '127.0.0.1', port], { input: 'READ attic\n' })).toBe('UNKNOWN\n');
  await term.shows(/gauge_read .*attic/);
});
