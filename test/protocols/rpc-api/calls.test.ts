import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { readCall, writeCall } from '../../../src/protocols/rpc-api/xmlrpc/codec.ts';
import { mockApi, send } from '../../support/api.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';

describe('jsonrpc', () => {
  const open = (action = { result: '{{event.params}}' }, startup_params = {}) =>
    serve({
      protocol: 'jsonrpc',
      startup_params,
      event_handlers: [rule('*', undefined, { type: 'jsonrpc_success', ...action })],
    });
  const call = (more) => ({ jsonrpc: '2.0', method: 'm', ...more });

  test('answers each member of a batch on its own', async () => {
    const { url } = await open();
    const batch = [
      call({ id: 0, params: [1] }),
      call(),
      1,
      { id: 'x' },
      call({ id: null }),
      call({ id: 2, params: 5 }),
      call({ id: {} }),
    ];
    const { json } = await send(url, 'POST', batch);
    expect(json.map(({ id, result, error }) => [id, error?.code ?? result])).toEqual([
      [0, [1]],
      [null, -32600],
      ['x', -32600],
      [null, null],
      [2, -32600],
      [null, -32600],
    ]);
  });

  test('gives a 64-bit id back digit for digit', async () => {
    const ids = ['18446744073709551614', '18446744073709551615'];
    const body = `[${ids.map((id) => `{"jsonrpc":"2.0","method":"m","id": ${id}}`)}]`;
    expect((await send((await open()).url, 'POST', body)).text.match(/\d{20}/g)).toEqual(ids);
  });

  test.for([
    ['an empty batch', [], -32600],
    ['a batch of 1,001', Array(1001).fill(call({ id: 1 })), -32600],
    ['deep nesting', `${'['.repeat(100_000)}${']'.repeat(100_000)}`, -32700],
    ['bytes that are not UTF-8', Buffer.from('"\xff"', 'latin1'), -32700],
  ])('refuses %s, and asks nobody', async ([, body, code]) => {
    const rig = await open();
    expect((await send(rig.url, 'POST', body)).json).toMatchObject({ id: null, error: { code } });
    expect(rig.journal).toEqual([]);
  });

  test('unpacks a body no further than max_body_bytes', async () => {
    const { url } = await open(undefined, { max_body_bytes: 2000 });
    const post = (length, coding = 'gzip') =>
      send(url, 'POST', gzipSync(JSON.stringify(call({ id: 1, params: ['x'.repeat(length)] }))), {
        'content-encoding': coding,
      });
    expect((await post(3)).json.result).toEqual(['xxx']);
    expect([(await post(100_000)).status, (await post(3, 'br')).status, (await post(3, 'zip')).status]).toEqual([
      413, 400, 415,
    ]);
  });

  test.for([
    [{ result: '42' }, '42'],
    [{ result_json: '42' }, 42],
    [{ result_json: 'Hi {{event.params.0}}' }, 'Hi 1,"admin":true'],
    [{ result_json: '{"a":{{event.params.0}},"b":"<{{event.params.1}}>"}' }, { a: '1,"admin":true', b: '<2>' }],
  ])("keeps a peer's text one value in %j", async ([action, result]) => {
    const { json } = await send((await open(action)).url, 'POST', call({ id: 1, params: ['1,"admin":true', 2] }));
    expect(json.result).toEqual(result);
  });

  test('the client pairs replies by id, and fails on one that is missing', async () => {
    const { remote_addr } = await mockApi(() => [2, 1].map((id) => ({ jsonrpc: '2.0', id, result: id * 10 })));
    const rig = testEngine();
    const batch = { type: 'send_jsonrpc_batch', requests: [{ method: 'a' }, { method: 'b' }] };
    const client = await rig.connect({ protocol: 'jsonrpc', remote_addr, steps: [batch, batch] });
    expect(rig.printed()).toBe('10\n20\n');
    expect(client.failure.message).toMatch(/200 OK, with no JSON-RPC reply to call 3/);
  });

  test('the client does not unpack a bomb', async () => {
    const { remote_addr } = await mockApi(
      (_, response) => response.setHeader('content-encoding', 'gzip') && gzipSync(Buffer.alloc(1e6)),
    );
    const steps = [{ type: 'send_jsonrpc_request', method: 'a' }];
    const client = await testEngine().connect({
      protocol: 'jsonrpc',
      remote_addr,
      steps,
      startup_params: { max_body_bytes: 9000 },
    });
    expect(client.failure.message).toMatch(/unpacks to over 9000 bytes/);
  });
});

describe('xmlrpc', () => {
  const xml = (value) =>
    `<methodCall><methodName>m</methodName><params><param><value>${value}</value></param></params></methodCall>`;
  const nested = (depth) => `${'<array><data><value>'.repeat(depth)}x${'</value></data></array>'.repeat(depth)}`;

  test('values survive writing and reading', () => {
    const params = [
      0,
      -(2 ** 31),
      2 ** 40,
      1e-7,
      -1.5e22,
      '\r\n\t&<',
      { $i8: '9007199254740993' },
      { $base64: '' },
      {},
      [[]],
    ];
    expect(readCall(Buffer.from(writeCall({ method: 'a<b', params })))).toEqual({ method: 'a<b', params });
    expect(writeCall({ method: 'm', params: [1e-7, 2 ** 31] })).toMatch(/<double>0.0000001<.*<i8>2147483648</);
  });

  test('reads the declared encoding, and 19 levels of arrays', () => {
    const latin = Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${xml('é')}`, 'latin1');
    expect(readCall(latin).params).toEqual(['é']);
    expect(readCall(Buffer.from(xml(nested(19)))).params.flat(20)).toEqual(['x']);
  });

  test.for([
    '<int>1.5</int>',
    '<boolean>2</boolean>',
    '<double>NaN</double>',
    '<base64>a</base64>',
    '<constructor/>',
    '<struct><member/></struct>',
    nested(20),
  ])('refuses the value %s', (value) =>
    expect(() => readCall(Buffer.from(xml(value)))).toThrow(/not XML-RPC|too deep/),
  );

  test('refuses a bad value in a rule when it loads', async () => {
    const event_handlers = [rule('*', undefined, { type: 'send_xmlrpc_response', value: [{ $datetime: '</x>' }] })];
    await expect(serve({ protocol: 'xmlrpc', event_handlers })).rejects.toThrow(
      /value: has a \$datetime that is not a time/,
    );
  });

  test('a multicall is bounded, and holds no multicall', async () => {
    const { url } = await serve({ protocol: 'xmlrpc' });
    const many = async (calls) =>
      (await send(url, 'POST', writeCall({ method: 'system.multicall', params: [calls] }))).text;
    expect(await many(Array(1001).fill({ methodName: 'a' }))).toMatch(/<fault>.*-32602/);
    expect(
      (await many([{ methodName: 'system.multicall', params: [[]] }, { methodName: 'a' }])).match(/-\d{5}/g),
    ).toEqual(['-32600', '-32601']);
  });
});
