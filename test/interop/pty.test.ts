import { readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, serve } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, eventsOf, output } from './peers.ts';

const write = (data) => ({ type: 'write_pty_output', data });
const echo = rule('pty_input_received', undefined, write('{{event.data}}'));

async function servePty(event_handlers, fields = {}) {
  const cwd = scratch();
  const link_path = join(cwd, 'tty');
  return {
    cwd,
    link_path,
    ...(await serve({ protocol: 'pty', startup_params: { link_path }, event_handlers, ...fields })),
  };
}

test('a shell finds a raw terminal', async () => {
  const { cwd } = await servePty([echo]);
  const settings = await output('sh', ['-c', 'test -t 0 < tty && stty -a < tty'], { cwd });
  expect(settings.split(/\s+/)).toEqual(expect.arrayContaining(['-echo', '-icanon', '-isig', '-opost', '-icrnl']));
});

test('answers one shell after another, and never hears its own output', async () => {
  const rig = await servePty([rule('pty_input_received', { text: 'AT' }, write('OK\n'))]);
  const dialogue = 'exec 3<>tty; printf "AT\\r" >&3; read -r reply <&3; echo "$reply"';
  for (const _ of [1, 2, 3]) expect(await output('sh', ['-c', dialogue], { cwd: rig.cwd })).toBe('OK\n');
  expect(eventsOf(rig, 'pty_input_received').map(({ data }) => data)).toEqual(['AT\r', 'AT\r', 'AT\r']);
  expect(eventsOf(rig, 'pty_opened')).toEqual([]);
});

test('with send_first, the greeting waits for socat', async () => {
  const rig = await servePty([echo, rule('*', undefined, write('ready\n'))], { send_first: true });
  const socat = start('socat', ['-', `${rig.link_path},rawer`]);
  await until(() => socat.stdout() === 'ready\n');
  socat.child.stdin.write('héllo\r\n');
  await until(() => socat.stdout() === 'ready\nhéllo\r\n');
  expect(eventsOf(rig, 'pty_opened')).toEqual([{ slave_path: readlinkSync(rig.link_path) }]);
});

test('echoes every byte value, and more than the terminal holds', async () => {
  const { cwd } = await servePty([echo]);
  const input = Buffer.concat(Array(1024).fill(ALL_BYTES));
  const reading = run('head', ['-c', `${input.length}`, 'tty'], { cwd });
  await output('socat', ['-u', '-', 'OPEN:tty,noctty'], { cwd, input });
  expect((await reading).bytes.equals(input)).toBe(true);
});

test('output that nobody reads neither blocks the process nor its stop', async () => {
  const rig = await servePty([rule('pty_opened', undefined, write('x'.repeat(1024 * 1024)))]);
  expect(await output('head', ['-c', '3', 'tty'], { cwd: rig.cwd })).toBe('xxx');
  await rig.server.close();
  expect(readdirSync(rig.cwd)).toEqual([]);
});
