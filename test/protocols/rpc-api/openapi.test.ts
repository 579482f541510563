import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compileSchema } from '../../../src/kit/json-schema.ts';
import { sampleOf } from '../../../src/kit/schema-sample.ts';
import { within } from '../../../src/kit/schema-view.ts';
import { readStyled, writeStyled } from '../../../src/protocols/rpc-api/openapi/styles.ts';
import { mockApi, send } from '../../support/api.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { scratch } from '../../support/scratch.ts';

const json = (schema, more) => ({ content: { 'application/json': { schema, ...more } } });
const gives = (schema, status = 200) => ({ responses: { [status]: json(schema) } });
const specOf = (paths, more) => ({ openapi: '3.0.3', info: { title: 'T', version: '1' }, paths, ...more });

async function api(spec, { startup_params, ...fields } = {}, options) {
  const rig = await serve({ protocol: 'openapi', startup_params: { spec, ...startup_params }, ...fields }, options);
  return { ...rig, call: (method, path, body, headers) => send(rig.url + path, method, body, headers) };
}

describe('a bad spec', () => {
  const yaml = (operation) =>
    `openapi: 3.1.0\npaths:\n  /a:\n    get:\n      ${operation.replaceAll('\n', '\n      ')}\n`;
  const schema = (lines) =>
    yaml(`parameters:\n- name: q\n  in: query\n  schema:\n    ${lines.replaceAll('\n', '\n    ')}`);

  test.for([
    ['swagger: "2.0"', /spec.yaml:1: this is Swagger 2.0/],
    ['# note\nopenapi: 4.0.0', /spec.yaml:2: a spec needs "openapi"/],
    ['openapi: 3.0.0\npaths:\n  /a: {get: [}\n', /spec.yaml:3: /],
    ['openapi: 3.0.0\npaths:\n  /a:\n    fetch: {}', /spec.yaml:4: "fetch" is no method/],
    [yaml('responses:\n  ok: {}'), /spec.yaml:6: "ok" must be a status/],
    [yaml('parameters:\n- in: path\n  name: id'), /spec.yaml:7: \/a has no \{id\}/],
    [yaml('security:\n- key: []'), /spec.yaml:6: securitySchemes has no key/],
    [yaml("requestBody:\n  $ref: '#/paths/~1a/get/requestBody'"), /spec.yaml:5: this \$ref leads in a circle/],
    [schema('type: array\nitems:\n  type: strin'), /spec.yaml:11: type must be equal to one of/],
    [schema("pattern: '('"), /spec.yaml:9: the pattern/],
    [schema("$ref: '#/components/schemas/Gone'"), /spec.yaml:9: \$ref "#\/components\/schemas\/Gone" leads nowhere/],
    [schema("$ref: 'http://127.0.0.1:2/a.json'"), /spec.yaml:9: .* is a URL or an absolute path, and none is fetched/],
    [schema('$ref: ../secret.yaml'), /spec.yaml:9: .* is outside the spec's folder/],
    [schema('$ref: link.yaml'), /spec.yaml:9: .* is outside the spec's folder/],
    [schema('$ref: parts/bad.json'), /bad.json:2: minimum must be number/],
  ])('is refused with its line: %j', async ([text, message]) => {
    const folder = scratch({
      'api/spec.yaml': text,
      'secret.yaml': 'type: string',
      'api/parts/bad.json': '{\n"minimum": "1"}',
    });
    symlinkSync(join(folder, 'secret.yaml'), join(folder, 'api/link.yaml'));
    await expect(api(join(folder, 'api/spec.yaml'))).rejects.toThrow(message);
  });

  test('in text or an object may name no file', async () => {
    await expect(api(schema('$ref: package.json'))).rejects.toThrow(/spec:9: .* only a spec in a file/);
    await expect(api(specOf({ a: {} }))).rejects.toThrow(/spec.paths.a: the path a must start with \//);
  });
});

test('follows references between files', async () => {
  const folder = scratch({
    'spec.json': JSON.stringify(specOf({ '/a': { $ref: 'parts/a.yaml' } })),
    'parts/a.yaml':
      "get:\n  responses:\n    200:\n      content:\n        application/json:\n          schema: {$ref: 'types.yaml#/Tree'}",
    'parts/types.yaml':
      "Tree:\n  properties:\n    size: {type: integer, maximum: 9223372036854775807, minimum: 3}\n    parts: {items: {$ref: '#/Tree'}}",
  });
  expect((await (await api(join(folder, 'spec.json'))).call('GET', '/a')).json).toEqual({ size: 3 });
});

describe('a request', () => {
  const takes = (schema) => ({
    post: { requestBody: { required: true, ...json(schema) }, responses: { 204: {}, 422: {} } },
  });
  const statuses = (rig, ...bodies) =>
    Promise.all(bodies.map(async (body) => (await rig.call('POST', '/a', JSON.stringify(body))).status));

  test('is checked in the dialect of its spec', async () => {
    const old = await api(
      specOf({ '/a': takes({ type: 'number', nullable: true, minimum: 1, exclusiveMinimum: true }) }),
    );
    expect(await statuses(old, null, 1, 2)).toEqual([204, 422, 204]);
    const recent = await api(
      specOf(
        { '/a': takes({ type: ['number', 'string'], nullable: true, exclusiveMinimum: 1 }) },
        { openapi: '3.1.0' },
      ),
    );
    expect(await statuses(recent, null, 1, 'x')).toEqual([422, 422, 204]);
  });

  test('is checked in decimal for multipleOf, and to the last digit for int64', async () => {
    const rig = await api(specOf({ '/a': takes({ multipleOf: 0.1 }), '/b': takes({ format: 'int64' }) }));
    expect(await statuses(rig, 0.3, 1e21, 0.35, 1e-42)).toEqual([204, 204, 422, 422]);
    const edges = [2n ** 63n - 1n, 2n ** 63n, -(2n ** 63n), -(2n ** 63n) - 1n];
    const replies = await Promise.all(edges.map((edge) => rig.call('POST', '/b', String(edge))));
    expect(replies.map(({ status }) => status)).toEqual([204, 422, 204, 422]);
  });

  test('is checked against a spec in which 800 schemas all lead to each other', async () => {
    const ref = (n) => ({ $ref: `#/components/schemas/S${n % 800}` });
    const linked = (_, n) => [
      `S${n}`,
      { properties: { id: { type: 'integer' }, next: ref(n + 1), other: ref(n * 7) } },
    ];
    const components = { schemas: Object.fromEntries(Array.from({ length: 800 }, linked)) };
    const { call } = await api(specOf({ '/a': takes(ref(1)) }, { components }));
    expect((await call('POST', '/a', { next: { other: { id: 1 } } })).status).toBe(204);
    expect((await call('POST', '/a', { next: { other: { id: '' } } })).json.message).toBe(
      'the body: next.other.id must be integer',
    );
  });

  test('may be a subtype that is built on the parent that lists it', async () => {
    const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
    const subtype = (field) => ({ allOf: [ref('Pet'), { required: [field] }] });
    const schemas = {
      Pet: { required: ['name'], oneOf: [ref('Cat'), ref('Dog')] },
      Cat: subtype('purrs'),
      Dog: subtype('barks'),
    };
    const rig = await api(specOf({ '/a': takes(ref('Pet')) }, { components: { schemas } }));
    expect(await statuses(rig, { name: 1, barks: 1 }, { name: 1 }, { barks: 1 })).toEqual([204, 422, 422]);
  });

  test('cannot make a pattern or uniqueItems run long, and a look-ahead is reported as unchecked', async () => {
    const properties = { a: { pattern: '^(a+)+$' }, b: { uniqueItems: true }, c: { pattern: '(?=x)' } };
    const rig = await api(specOf({ '/a': takes({ properties }) }));
    const many = Array.from({ length: 100_000 }, (_, n) => ({ n }));
    expect(
      await statuses(
        rig,
        { a: `${'a'.repeat(5000)}!` },
        { b: many },
        {
          b: [
            { x: 1, y: 2 },
            { y: 2, x: 1 },
          ],
        },
        { c: 'y' },
      ),
    ).toEqual([422, 204, 422, 204]);
    expect(rig.lines.join('\n')).toMatch(/properties.c.pattern: .* so it is not checked/);
  });

  test('gets 404, 405, 415 and 401 without becoming an event', async () => {
    const components = {
      securitySchemes: { key: { type: 'apiKey', in: 'query', name: 'k' }, basic: { type: 'http', scheme: 'basic' } },
    };
    const paths = { '/a': takes({}), '/b': { get: { security: [{ key: [] }, { basic: [] }] } } };
    const { call, journal } = await api(specOf(paths, { components }), {
      startup_params: { accepted_tokens: ['k-123', 'ann:pw'] },
    });
    const refused = [
      await call('GET', '/c'),
      await call('GET', '/a'),
      await call('POST', '/a', 'x', { 'content-type': 'text/plain' }),
      await call('GET', '/b?k=no'),
    ];
    expect([refused.map(({ status }) => status), refused[1].headers.get('allow'), journal]).toEqual([
      [404, 405, 415, 401],
      'POST',
      [],
    ]);
    expect((await call('GET', '/b?k=k-123')).status).toBe(200);
    expect((await call('GET', '/b', undefined, { authorization: `Basic ${btoa('ann:pw')}` })).status).toBe(200);
  });

  test('reaches handlers with its problem when validation is off', async () => {
    const event_handlers = [
      rule('*', undefined, { type: 'send_openapi_response', status_code: 418, body: '{{event.problem}}' }),
    ];
    const { call } = await api(specOf({ '/a': takes({ type: 'integer' }) }), {
      startup_params: { validate_requests: false },
      event_handlers,
    });
    expect(await call('POST', '/a', [])).toMatchObject({ status: 418, text: 'the body: must be integer' });
  });

  test.for(
    ['form', 'simple', 'label', 'matrix', 'pipeDelimited', 'spaceDelimited'].flatMap((style) => [
      [style, true],
      [style, false],
    ]),
  )('has its parameters read as the client writes them, in style %s with explode %s', ([style, explodes]) => {
    const integer = { type: 'integer' };
    const cases = [
      [integer, 5],
      [{ items: integer }, [3, 4]],
      [{ properties: { a: integer, b: { type: 'boolean' } } }, { a: 1, b: true }],
    ];
    for (const [schema, value] of cases.slice(0, style.endsWith('Delimited') && explodes ? 2 : 3)) {
      const styled = { name: 'p', style, explodes, schema };
      expect(readStyled(styled, writeStyled(styled, value, String), within({}))).toEqual(value);
    }
  });
});

test.for([
  { type: 'integer', exclusiveMinimum: 10, multipleOf: 4 },
  { type: 'number', exclusiveMinimum: 0, exclusiveMaximum: 1 },
  { type: 'integer', maximum: -5 },
  { type: 'number', exclusiveMinimum: 0.2, multipleOf: 0.1 },
  { type: 'string', pattern: '^(?:\\+\\d{1,3}|0)[ -]?[^\\W_]{2,}(x|y)$', minLength: 9 },
  { type: 'array', minItems: 3, uniqueItems: true, items: { type: 'string', maxLength: 2 } },
  { prefixItems: [{ type: 'boolean' }, { const: 0 }], items: false },
  { type: 'object', minProperties: 2, additionalProperties: { type: 'string', format: 'ipv6' } },
  { required: ['next'], properties: { next: { anyOf: [{ $ref: '#' }, { type: 'null' }] } } },
])('the sample of %j is valid', (schema) => {
  expect(compileSchema(schema)(sampleOf(schema, within(schema)))).toBeUndefined();
});

test('a reply is the example that Prefer names', async () => {
  const examples = { one: { value: 1 }, two: { value: 2 } };
  const { call } = await api(
    specOf({ '/a': { get: { responses: { 200: json({}, { examples }), 404: json({ enum: ['gone'] }) } } } }),
  );
  const prefer = async (wish) => (await call('GET', '/a', undefined, { prefer: wish })).json;
  expect([await prefer('none'), await prefer('example=two'), await prefer('code=404')]).toEqual([1, 2, 'gone']);
});

describe('a collection', () => {
  const user = {
    required: ['id', 'name', 'password'],
    properties: {
      id: { type: 'integer', readOnly: true },
      name: { type: 'string' },
      password: { type: 'string', writeOnly: true },
    },
  };
  const post = { properties: { id: { type: 'string', format: 'uuid' }, title: { type: 'string' } } };
  const query = (name, type) => ({ name, in: 'query', schema: { type } });
  const spec = specOf({
    '/users': {
      get: {
        parameters: [query('name', 'string'), query('limit', 'integer')],
        ...gives({ properties: { total: { type: 'integer' }, data: { items: user } } }),
      },
      post: { requestBody: json(user), ...gives(user, 201) },
    },
    '/users/{userId}': {
      get: gives(user),
      patch: { requestBody: json({}), ...gives(user) },
      delete: { responses: { 204: {} } },
    },
    '/users/{userId}/posts': { get: gives({ items: post }), post: { requestBody: json(post), ...gives(post, 201) } },
  });

  test('lets a client page to the end, and fills in defaults', async () => {
    const item = { properties: { id: { type: 'integer' }, state: { type: 'string', default: 'new' } } };
    const meta = { properties: { has_more: { type: 'boolean' }, next_cursor: { type: 'string' } } };
    const parameters = [
      query('cursor', 'string'),
      { name: 'limit', in: 'query', schema: { type: 'integer', default: 2 } },
    ];
    const get = { parameters, ...gives({ properties: { items: { items: item }, meta } }) };
    const { call } = await api(specOf({ '/items': { get, post: { requestBody: json(item), ...gives(item, 201) } } }));
    for (const id of [2, 3]) expect((await call('POST', '/items', {})).json).toEqual({ id, state: 'new' });
    const first = (await call('GET', '/items')).json;
    expect([first.items.length, first.meta.has_more]).toEqual([2, true]);
    const last = (await call('GET', `/items?cursor=${first.meta.next_cursor}`)).json;
    expect(last).toEqual({ items: [{ id: 3, state: 'new' }], meta: { has_more: false } });
  });

  test('refuses a rule for an operation that the spec lacks', async () => {
    const event_handlers = [rule('openapi_request', { operation_id: 'absent' }, { type: 'get_spec_info' })];
    await expect(serve({ protocol: 'openapi', startup_params: { spec }, event_handlers })).rejects.toThrow(
      /no operation absent/,
    );
  });

  test('remembers writes, and hides what is write-only', async () => {
    const { call, log } = await api(spec);
    const made = await call('POST', '/users', { name: 'Ann', password: 'pw' });
    expect([made.status, made.json, made.headers.get('location')]).toEqual([201, { id: 2, name: 'Ann' }, '/users/2']);
    expect((await call('PATCH', '/users/2', { name: 'Bo', id: 9 })).json).toEqual({ id: 2, name: 'Bo' });
    expect((await call('GET', '/users?limit=1')).json).toEqual({ total: 2, data: [{ id: 1, name: 'string' }] });
    expect((await call('GET', '/users?name=Bo')).json.data).toEqual([{ id: 2, name: 'Bo' }]);
    expect((await call('POST', '/users/2/posts', { title: 'Hi' })).json.id).toMatch(/^[\da-f-]{36}$/);
    expect((await call('DELETE', '/users/2')).status).toBe(204);
    expect([(await call('GET', '/users/2')).status, (await call('GET', '/users/2/posts')).status]).toEqual([404, 404]);
    expect((await call('POST', '/users', { name: 'Cy', password: 'pw' })).json.id).toBe(3);
    expect(log.secrets.redact('a string is true')).toBe('a string is true');
  });

  test('starts from data in place of examples, and warns of data with no collection', async () => {
    const file = join(scratch({ 'users.yaml': '- name: Bo\n- {id: 7, name: Ann}' }), 'users.yaml');
    const { call, lines } = await api(spec, { data: [file, { '/users/7/posts': [{ title: 'Hi' }], cats: [{}] }] });
    expect((await call('GET', '/users')).json.data).toEqual([
      { id: 7, name: 'Ann' },
      { id: 8, name: 'Bo' },
    ]);
    expect((await call('GET', '/users/7/posts')).json).toMatchObject([{ title: 'Hi' }]);
    expect(lines.filter((line) => line.includes('is not used'))).toEqual([expect.stringContaining('"cats"')]);
    await expect(api(spec, { data: join(scratch({ 'a.yaml': 'users:\n- {}\n- 5' }), 'a.yaml') })).rejects.toThrow(
      /a.yaml:3: a record must be/,
    );
  });

  test('tells 64-bit keys apart, and gives their digits back', async () => {
    const thing = { properties: { id: { type: 'integer' } } };
    const parameters = [{ name: 'id', in: 'path', schema: { type: 'integer' } }];
    const { call } = await api(
      specOf({
        '/a': { post: { requestBody: json(thing), ...gives(thing) } },
        '/a/{id}': { get: { parameters, ...gives(thing) } },
      }),
    );
    const body = '{"id":1234567890123456789,"text":"1234567890123456789 \\" 1234567890123456789"}';
    expect((await call('POST', '/a', body)).headers.get('location')).toBe('/a/1234567890123456789');
    expect((await call('GET', '/a/1234567890123456789')).text).toBe(body);
    expect((await call('GET', '/a/1234567890123456788')).status).toBe(404);
  });

  test('refuses a write past max_store_mb, and loses nothing', async () => {
    const { call } = await api(spec, { startup_params: { max_store_mb: 0.002 } });
    expect((await call('PATCH', '/users/1', { name: 'x'.repeat(3000) })).status).toBe(507);
    expect((await call('GET', '/users/1')).json.name).toBe('string');
  });

  test('keeps what the model invents for a miss, and what was deleted stays deleted', async () => {
    const ollama = await fakeOllama([
      { actions: [{ type: 'send_openapi_response', status_code: 200, body: { id: 5, name: 'Eve' } }] },
    ]);
    const { call } = await api(spec, { on_miss: 'model' }, { ollama });
    expect([(await call('GET', '/users/5')).json.name, (await call('GET', '/users/5')).json.name]).toEqual([
      'Eve',
      'Eve',
    ]);
    await call('DELETE', '/users/5');
    expect([(await call('GET', '/users/5')).status, ollama.requests.length]).toEqual([404, 1]);
  });
});

describe('the client', () => {
  const form = { requestBody: { content: { 'application/x-www-form-urlencoded': {} } } };
  const spec = specOf(
    { '/a/{name}': { post: { operationId: 'makeThing', ...form } } },
    { servers: [{ url: 'https://elsewhere.test/v2' }] },
  );
  const talk = async (step, startup_params = { spec }, answer = () => 'ok') => {
    const { remote_addr, requests } = await mockApi(answer);
    const steps = [{ type: 'execute_operation', operation_id: 'make thing', ...step }];
    return { requests, ...(await testEngine().connect({ protocol: 'openapi', remote_addr, steps, startup_params })) };
  };

  test("stays at its own address, under the spec's base path, and keeps values in their place", async () => {
    const spec_file = join(scratch({ 'a.json': JSON.stringify(spec) }), 'a.json');
    const step = { path_params: { name: '../b?c' }, query_params: { q: 'a&b' }, body: { k: 'v=1' } };
    const { requests } = await talk(step, { spec_file });
    expect(requests).toMatchObject([{ method: 'POST', url: '/v2/a/..%2Fb%3Fc?q=a%26b', body: 'k=v%3D1' }]);
  });

  test('says what a step lacks', async () => {
    expect((await talk({})).failure.message).toMatch(/makeThing needs name in path_params/);
    expect((await talk({ operation_id: 'makeThng' })).failure.message).toMatch(/Did you mean makeThing/);
  });

  test("follows no file that a server's spec names", async () => {
    const served = () => specOf({ '/a': { $ref: 'package.json' } });
    await expect(talk({}, {}, served)).rejects.toThrow(/only a spec in a file/);
  });
});
