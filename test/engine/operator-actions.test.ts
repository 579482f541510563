import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseOperatorAction } from '../../src/engine/operator-actions.ts';
import { Server } from '../../src/engine/server.ts';
import { prepareServer } from '../../src/engine/server-setup.ts';
import tcp from '../../src/protocols/transport/tcp/server.ts';
import { rule, serve, testEngine, testLog } from '../support/engine.ts';
import { dial, freePort, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const send = (data) => ({ type: 'send_tcp_data', data });

async function withPeer() {
  const rig = await serve({ protocol: 'tcp', event_handlers: [rule('*', undefined, send('{{event.data}}'))] });
  const peer = await dial(rig.port);
  return { ...rig, peer, session: await until(() => rig.server.peers.get(2)) };
}

test.each([
  [
    { type: 'open_server', base_stack: 'tcp', port: '80', memory: 'm', host: null, batching: {}, restart_check: 1 },
    { type: 'open_server', protocol: 'tcp', port: 80, initial_memory: 'm' },
  ],
  [
    { type: 'close_server', args: { server_id: '3' } },
    { type: 'close_server', server_id: 3 },
  ],
  [
    { type: 'close_client', parameters: { client_id: 'client-3' } },
    { type: 'close_client', client_id: 3 },
  ],
  [
    { type: 'close_connection_by_id', connection_id: 'conn-7' },
    { type: 'close_connection_by_id', connection_id: 7 },
  ],
  [
    { type: 'notify_operator', arguments: { message: 'm' } },
    { type: 'show_message', message: 'm' },
  ],
])('the spelling %j is tolerated', (written, wanted) => expect(parseOperatorAction(written)).toEqual(wanted));

test('servers, clients and connections draw ids from one counter', async () => {
  const rig = await withPeer();
  const client = await rig.connect({ protocol: 'tcp', remote_addr: `127.0.0.1:${rig.port}` });
  await until(() => rig.server.peers.size === 2);
  const second = await rig.serve({ protocol: 'udp' });
  expect([rig.id, client.id, [...rig.server.peers.keys()], second.id]).toEqual([1, 3, [2, 4], 5]);
});

test('send_to_peer reaches the peer, and close_connection_by_id ends it', async () => {
  const { apply, peer, engine } = await withPeer();
  const push = (action) => apply({ type: 'send_to_peer', server_id: 1, connection_id: 'conn-2', action });
  await push(send('news'));
  await expect(push({ type: 'set_memory', value: 'x' })).rejects.toThrow('not something that a server sends');
  await peer.hears('news');
  await apply({ type: 'close_connection_by_id', connection_id: 2 });
  expect([await peer.ended(), engine.servers.length]).toEqual(['news', 1]);
});

test.each([{ type: 'close_server', server_id: 1 }, { type: 'close_all_servers' }])(
  '$type ends connections and frees the port',
  async (action) => {
    const { apply, peer, engine, port, serve } = await withPeer();
    await apply(action);
    await Promise.all([peer.ended(), engine.roster.whenEmpty()]);
    expect((await serve({ protocol: 'tcp', port })).port).toBe(port);
  },
);

test.each([{ type: 'close_client', client_id: 3 }, { type: 'close_all_clients' }])(
  '$type lets the steps finish',
  async (action) => {
    const { apply, engine, port, printed } = await withPeer();
    await apply(
      { type: 'open_client', protocol: 'tcp', remote_addr: `127.0.0.1:${port}`, steps: [send('a'), send('b')] },
      action,
    );
    expect([printed(), engine.clients.length, engine.servers.length]).toEqual(['ab', 0, 1]);
  },
);

test('memory actions write where they say, and show_message tells the operator', async () => {
  const { apply, server, session, serve, lines } = await withPeer();
  const last = await serve({ protocol: 'tcp' });
  await apply(
    { type: 'set_memory', value: 'a', server_id: 1 },
    { type: 'append_memory', value: 'b', server_id: 1 },
    { type: 'append_memory', value: 'c' },
    { type: 'set_connection_memory', value: 'd', connection_id: 2 },
    { type: 'append_connection_memory', value: 'e', connection_id: 2 },
    { type: 'show_message', message: 'Done.' },
  );
  expect([server, last.server, session].map(({ memory }) => memory.text)).toEqual(['a\nb', 'c', 'd\ne']);
  expect(lines).toContain('info: Done.');
});

test.each([
  [{ type: 'close_server', server_id: 2 }, 'There is no server 2. Open: 1.'],
  [{ type: 'set_memory', value: '', client_id: 1 }, 'There is no client 1. None is open.'],
  [{ type: 'close_connection_by_id', connection_id: 1 }, 'There is no connection 1. Open: 2.'],
  [{ type: 'send_to_client', client_id: 1, action: send('') }, 'There is no client 1. None is open.'],
])('%j names what is open', async (action, message) => {
  await expect((await withPeer()).apply(action)).rejects.toThrow(message);
});

describe('ports', () => {
  test('an omitted port that is taken falls back, and says so', async () => {
    const taken = await listen(createServer());
    const wellKnown = vi.spyOn(tcp, 'port').mockReturnValue(taken);
    onTestFinished(() => wellKnown.mockRestore());
    const { port, lines } = await serve({ protocol: 'tcp', port: undefined });
    expect(port).not.toBe(taken);
    expect(lines).toContain(`warn: Port ${taken} is in use, so tcp server #1 took port ${port}.`);
  });

  test('an explicit port is never changed', async () => {
    const port = await listen(createServer());
    const { serve, engine } = testEngine();
    await expect(serve({ protocol: 'tcp', port })).rejects.toThrow(`Port ${port} is in use on 127.0.0.1`);
    expect(engine.servers).toEqual([]);
  });

  test('a server that is closed while it binds holds no port', async () => {
    const port = await freePort();
    const world = { log: testLog().log, holdings: { capture() {} }, ending() {}, ended() {} };
    const action = { type: 'open_server', protocol: 'tcp', port };
    const server = new Server(1, await prepareServer(action, world), world);
    await Promise.all([server.start(), server.close()]);
    expect((await serve(action)).port).toBe(port);
  });
});
