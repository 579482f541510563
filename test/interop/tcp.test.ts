import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, daemon, eventsOf } from './peers.ts';

const send = (data, encoding) => ({ type: 'send_tcp_data', data, encoding });
const echo = rule('tcp_data_received', undefined, { type: 'send_tcp_data', data: '{{event.data}}' });

describe.for([
  ['nc', '127.0.0.1', (port) => ['-N', '127.0.0.1', `${port}`]],
  ['nc', '::1', (port) => ['-N', '::1', `${port}`]],
  ['socat', '127.0.0.1', (port) => ['-t', '50', '-', `TCP4:127.0.0.1:${port}`]],
  ['socat', '::1', (port) => ['-t', '50', '-', `TCP6:[::1]:${port}`]],
])('the server, to %s on %s', ([command, host, args]) => {
  test('echoes binary data whole, and closes after the half-close', async () => {
    const { port } = await serve({ protocol: 'tcp', host, event_handlers: [echo] });
    const input = Buffer.concat(Array(1024).fill(ALL_BYTES));
    const { status, bytes } = await run(command, args(port), { input });
    expect([status, bytes.length, bytes.equals(input)]).toEqual([0, input.length, true]);
  });

  test('greets before the peer speaks, and then answers', async () => {
    const greet = rule('tcp_connection_opened', undefined, send('ready\n'));
    const quit = rule('tcp_data_received', { text: 'QUIT' }, send('bye\n'), { type: 'close_connection' });
    const { port } = await serve({ protocol: 'tcp', host, event_handlers: [greet, quit] });
    const peer = start(command, args(port));
    await until(() => peer.stdout() === 'ready\n');
    peer.child.stdin.end('QUIT\n');
    expect(await peer.exited).toMatchObject({ status: 0, stdout: 'ready\nbye\n' });
  });
});

describe('the client', () => {
  test('sends bytes to nc, and prints what nc says', async () => {
    const port = await freePort();
    const nc = await daemon('nc', ['-lvnN', '127.0.0.1', `${port}`], 'Listening');
    const rig = testEngine();
    const steps = [send(ALL_BYTES.toString('hex'), 'hex')];
    const connecting = rig.connect({ protocol: 'tcp', remote_addr: `127.0.0.1:${port}`, steps });
    await until(() => nc.stdout().length >= 256);
    nc.child.stdin.end('got it\n');
    await connecting;
    expect((await nc.exited).bytes).toEqual(ALL_BYTES);
    await until(() => rig.printed());
    expect(rig.printed()).toBe('got it\n');
  });

  test.for([
    ['TCP4', '127.0.0.1'],
    ['TCP6', '[::1]'],
  ])('runs its steps in order against socat over %s', async ([family, host]) => {
    const port = await freePort();
    await daemon('socat', ['-d', '-d', `${family}-LISTEN:${port},reuseaddr,bind=${host}`, 'PIPE'], 'listening on');
    const rig = testEngine();
    await rig.connect({
      protocol: 'tcp',
      remote_addr: `${host}:${port}`,
      steps: [send('héllo\n'), send('00ff', 'hex')],
    });
    const heard = () => eventsOf(rig, 'tcp_data_received').reduce((all, { data_hex }) => all + data_hex, '');
    await until(() => heard().length >= 18);
    expect(heard()).toBe('68c3a96c6c6f0a00ff');
  });
});
