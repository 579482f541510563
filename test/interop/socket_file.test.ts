import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, daemon, eventsOf, output } from './peers.ts';

const send = (data) => ({ type: 'send_socket_data', data });
const echo = rule('socket_file_data_received', undefined, send('{{event.data}}'));
const freshPath = () => join(scratch(), 'a b.sock');
const serveAt = (socket_path, ...event_handlers) =>
  serve({ protocol: 'socket_file', startup_params: { socket_path }, event_handlers });

describe.for([
  ['nc', (path) => ['-NU', path]],
  ['socat', (path) => ['-t', '50', '-', `UNIX-CONNECT:${path}`]],
])('the server, to %s', ([command, args]) => {
  test('echoes binary data whole, and closes after the half-close', async () => {
    const path = freshPath();
    await serveAt(path, echo);
    const input = Buffer.concat(Array(256).fill(ALL_BYTES));
    const { status, bytes } = await run(command, args(path), { input });
    expect([status, bytes.length, bytes.equals(input)]).toEqual([0, input.length, true]);
  });

  test('greets before the peer speaks, and then answers', async () => {
    const path = freshPath();
    const quit = rule('socket_file_data_received', { text: 'QUIT' }, send('bye\n'), { type: 'close_this_connection' });
    await serveAt(path, rule('socket_file_connection_opened', undefined, send('ready\n')), quit);
    const peer = start(command, args(path));
    await until(() => peer.stdout() === 'ready\n');
    peer.child.stdin.end('QUIT\n');
    expect(await peer.exited).toMatchObject({ status: 0, stdout: 'ready\nbye\n' });
  });
});

test("the server leaves another program's socket working", async () => {
  const path = freshPath();
  await daemon('socat', ['-d', '-d', `UNIX-LISTEN:${path}`, 'PIPE'], 'listening on');
  await expect(serveAt(path, echo)).rejects.toThrow('exists and is never replaced');
  expect(await output('nc', ['-NU', path], { input: 'still here\n' })).toBe('still here\n');
});

test('the server refuses a path that a socket cannot hold, and makes no shorter one', async () => {
  const folder = scratch();
  await expect(serveAt(join(folder, 'x'.repeat(120)), echo)).rejects.toThrow('too long for a socket');
  expect(readdirSync(folder)).toEqual([]);
});

describe('the client', () => {
  test('sends bytes to nc, and prints what nc says', async () => {
    const path = freshPath();
    const nc = await daemon('nc', ['-lvNU', path], 'Listening');
    const rig = testEngine();
    const steps = [{ type: 'send_socket_file_data', data_hex: ALL_BYTES.toString('hex') }];
    const connecting = rig.connect({ protocol: 'socket_file', remote_addr: path, steps });
    await until(() => nc.stdout().length >= 256);
    nc.child.stdin.end('got it\n');
    await connecting;
    expect((await nc.exited).bytes).toEqual(ALL_BYTES);
    expect(await until(() => rig.printed())).toBe('got it\n');
  });

  test("runs its steps in order against socat, and leaves socat's socket", async () => {
    const path = freshPath();
    await daemon('socat', ['-d', '-d', `UNIX-LISTEN:${path},fork`, 'PIPE'], 'listening on');
    const rig = testEngine();
    const steps = ['héllo\n', 'again\n'].map((data) => ({ type: 'send_socket_file_data', data }));
    const client = await rig.connect({ protocol: 'socket_file', remote_addr: path, steps });
    await until(() => rig.printed() === 'héllo\nagain\n');
    await client.close();
    expect([eventsOf(rig, 'socket_file_connected'), existsSync(path)]).toEqual([[{ socket_path: path }], true]);
  });

  test('says so when there is no socket', async () => {
    const connecting = testEngine().connect({ protocol: 'socket_file', remote_addr: freshPath() });
    await expect(connecting).rejects.toThrow('a b.sock: there is no such socket');
  });
});
