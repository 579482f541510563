import { describe, expect, test } from 'vitest';
import { compileMatch, matches } from '../../src/answer/match.ts';
import { events } from '../../src/kit/web/vocabulary.ts';
import { rule, serve } from '../support/engine.ts';
import { dial } from '../support/sockets.ts';

const request = {
  method: 'GET',
  path: '/a b/7.txt',
  query: { n: '5', blank: '' },
  headers: { 'x-key': 'Abc' },
  json: { tags: ['red', 2], price: 1.1, user: { admin: true } },
};
const fits = async (match, event = request) => matches(await compileMatch(match, events.http_request), event);

describe('match', () => {
  test.each([
    [{ path: '/a%20b/7.txt', method: 'get' }, true],
    [{ path: '/a b/7.txt', method: 'POST' }, false],
    [{ 'query.n': 5 }, true],
    [{ 'json.price': '1.10' }, true],
    [{ 'query.n': '5.0' }, false],
    [{ 'json.user': { admin: true }, 'json.tags.1': 2 }, true],
    [{ 'headers.X-KEY': 'Abc' }, true],
    [{ 'headers.x-key': 'abc' }, false],
    [{ 'query.absent': null }, true],
    [{ 'query.constructor': null }, true],
    [{ 'query.blank': null }, false],
    [{ 'query.absent': 'null' }, false],
    [{ 'query.absent': { $glob: '*' } }, false],
    [{ path: { $glob: '/*/?.txt' } }, true],
    [{ path: { $glob: '/a' } }, false],
    [{ path: { $regex: '\\d\\.txt$' } }, true],
    [{ path: { $regex: '^\\d' } }, false],
    [{ path: { $contains: 'b/7' } }, true],
    [{ 'json.tags': { $contains: 'red' } }, true],
    [{ 'json.tags': { $contains: 're' } }, false],
    [{ method: { $in: ['put', { $glob: 'G*' }] } }, true],
    [{ method: { $in: [] } }, false],
    [{ method: { $not: 'GET' } }, false],
    [{ 'query.n': { $not: null } }, true],
    [{ 'query.n': { $gt: 4, $lt: '6' } }, true],
    [{ 'query.n': { $gt: 5 } }, false],
    [{ 'query.blank': { $lt: 1 } }, false],
    [{ 'query.absent': { $lt: 1 } }, false],
  ])('%j is %s', async (match, wanted) => expect(await fits(match)).toBe(wanted));

  test('patterns that would backtrack for ever finish', async () => {
    const event = { path: `${'a'.repeat(20_000)}!` };
    expect(await fits({ path: { $regex: '^(a+)+$' } }, event)).toBe(false);
    expect(await fits({ path: { $glob: `${'*a'.repeat(30)}b` } }, event)).toBe(false);
  });

  test.each([
    [{ path: { $glb: 'x' } }, /match\.path\.\$glb: unknown operator.*\$glob/],
    [{ path: { $regex: '(?=a)' } }, /match\.path\.\$regex: .*RE2/],
    [{ path: { $in: 'x' } }, /must be a list/],
    [{ path: { $gt: 'x' } }, /must be a number/],
    [{ pth: '/' }, /match\.pth: the event has no such field.*path/],
    [{ method: ['GET', 'PUT'] }, /match\.method: .*\$in/],
    [{ method: { $not: ['GET', 'PUT'] } }, /match\.method\.\$not: .*\$in/],
    [{ path: { glob: '/a*' } }, /match\.path\.glob: unknown operator.*\$glob/],
  ])('%j is refused at load', (match, message) =>
    expect(serve({ protocol: 'http', event_handlers: [rule('http_request', match)] })).rejects.toThrow(message),
  );
});

describe('templates', () => {
  const nasty = `<b a='1'>"&\\\n`;
  const html = { 'Content-Type': 'text/html' };
  const json = { 'Content-Type': 'application/json' };
  async function answer(fields, sent = { s: nasty, n: 201, list: [1, 'x'] }) {
    const action = { type: 'send_http_response', status: 200, ...fields };
    const { url } = await serve({ protocol: 'http', event_handlers: [rule('http_request', undefined, action)] });
    const response = await fetch(url, { method: 'POST', headers: json, body: JSON.stringify(sent) });
    return { status: response.status, type: response.headers.get('content-type'), body: await response.text() };
  }

  test('a lone reference keeps its type', async () => {
    const { status, body } = await answer({
      status: '{{event.json.n}}',
      body: { list: '{{event.json.list}}', first: '{{event.json.list.0}}', none: '{{event.json.none}}' },
    });
    expect([status, JSON.parse(body)]).toEqual([201, { list: [1, 'x'], first: 1, none: null }]);
  });

  test('HTML is escaped, except in triple braces', async () => {
    const { body } = await answer({ headers: html, body: '<p>{{event.json.s}}|{{{event.json.s}}}' });
    expect(body).toBe(`<p>&lt;b a=&#39;1&#39;&gt;&quot;&amp;\\\n|${nasty}`);
    expect((await answer({ headers: html, body: '{{event.json.s}}' })).body).toMatch(/^&lt;b/);
  });

  test('JSON is escaped inside and outside quotes', async () => {
    const body = '{"in":"\\"{{event.json.s}}","out":{{event.json.s}},"deep":{"n":{{event.json.n}}}}';
    const wanted = { in: `"${nasty}`, out: nasty, deep: { n: 201 } };
    expect(JSON.parse((await answer({ headers: json, body })).body)).toEqual(wanted);
  });

  test("a peer's text chooses no content type, and is not expanded again", async () => {
    const s = '<html>{{event.path}}</html>';
    expect(await answer({ body: '{{event.json.s}}' }, { s })).toMatchObject({ body: s, type: /^text\/plain/ });
    expect((await answer({ body: '{{event.json.s}}' }, { s })).type).not.toContain('html');
  });

  test('other braces are left alone', async () => {
    const { body } = await answer({ body: 'a {{name}} {{events}} {{ event.method }} {{event.json.none}}.' });
    expect(body).toBe('a {{name}} {{events}} POST .');
  });

  test('a line break cannot enter a header', async () => {
    expect((await answer({ headers: { 'X-A': '{{event.json.s}}' } })).status).toBe(503);
  });

  test('an unknown field lists the known ones', () =>
    expect(answer({ body: '{{event.zzz}}' })).rejects.toThrow(/actions\[0\]\.body: .*zzz.*method, path/));

  test('an echo keeps binary bytes', async () => {
    const echo = rule('*', undefined, { type: 'send_tcp_data', data: '{{event.data}}' }, { type: 'close_connection' });
    const peer = await dial((await serve({ protocol: 'tcp', event_handlers: [echo] })).port);
    peer.socket.write(Buffer.of(0, 255, 1));
    await peer.ended();
    expect([...peer.bytes()]).toEqual([0, 255, 1]);
  });
});
