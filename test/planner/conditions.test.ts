import { expect, test } from 'vitest';
import { choicesIn } from '../../src/planner/choices.ts';
import { scratch } from '../support/scratch.ts';
import { planned, plannedIn, says } from './planning.ts';

const post = (body) => ({ method: 'POST', body });
const header = (name, value) => ({ headers: { [name]: value } });

test.for([
  ['if the query parameter size is big', 'size', 'big', ['?size=big'], ['?size=bigger']],
  ['only with the header X-Pass: open1', 'X-Pass', 'open1', ['', header('x-pass', 'open1')], ['?X-Pass=open1']],
  [
    'only with the bearer token t0k',
    'token',
    't0k',
    ['', header('authorization', 'Bearer t0k')],
    ['', header('authorization', 'Bearer t0')],
  ],
  ['only when there is a Range header', 'Range', '*', ['', header('range', 'x')], ['']],
  ['if the JSON field cost is over 50', 'cost', '50', ['', post('{"cost":51}')], ['', post('{"cost":50}')]],
  ['if the JSON field cost is at least 50', 'cost', '50', ['', post('{"cost":50}')], ['', post('{}')]],
  ['if mode is not dry', 'mode', 'dry', ['?mode=wet'], ['', post('{"mode":"dry"}')]],
  ['if mode is dry', 'mode', 'dry', ['', post('{"mode":"dry"}')], ['?mode=wet']],
])('code reads where an input is, and how it is compared: %s', async ([words, input, is, ...requests]) => {
  const { action, serve, ollama } = await planned(`HTTP on port 0: /a says "yes" ${words}, otherwise "no"`, {
    rules: [
      { when: { path: '/a', input, is }, do: says('yes') },
      { when: { path: '/a' }, do: says('no') },
    ],
  });
  const { url } = await serve(action);
  const answers = requests.map(async ([query, init]) => (await fetch(`${url}/a${query}`, init)).text());
  expect(await Promise.all(answers)).toEqual(['yes', 'no']);
  expect(ollama.requests).toHaveLength(1);
  expect(ollama.requests[0].format.properties.rules.items.properties.when.properties.input.enum).toContain(input);
});

const KEY = header('x-key', 'abc1');
const [OPEN, SHUT] = [says('secret'), says('', 401)];

test.for([
  ['/a is 401 if the X-Key header is not abc1, otherwise it says "secret"', ['X-Key', 'abc1'], KEY],
  ['/a is 401 unless the header X-Key is abc1, otherwise "secret"', ['X-Key', 'abc1'], KEY],
  ['/a says "secret" only with the header X-Key: abc1, otherwise 401', ['X-Key', 'abc1'], KEY],
  ['/a is 401 without the header X-Key: abc1, or else "secret"', ['X-Key', '*'], KEY],
  [
    '/a says "secret" with the bearer token abc1 or else 401',
    ['Authorization', 'abc1'],
    header('authorization', 'Bearer abc1'),
  ],
  [
    '/a is 401 if the bearer token is not abc1, otherwise "secret"',
    ['token', 'abc1'],
    header('authorization', 'Bearer abc1'),
  ],
  [
    '/a is 401 without a session cookie, otherwise it says "secret"',
    ['session', '*'],
    header('cookie', 'a=b; session=1'),
  ],
  [
    '/a says "secret" only if the cookie role is admin, otherwise 401',
    ['role', 'admin'],
    header('cookie', 'role=admin'),
  ],
  ['/a is 401 if there is an X-Other header, otherwise it says "secret". Use no model', ['X-Other', '*'], {}],
])('a guard holds, whichever rule the model puts its test on: %s', async ([words, [input, is], right]) => {
  const wrong = {
    headers: { 'x-key': 'abc2', 'x-other': '1', authorization: 'Bearer abc2', cookie: 'role=guest; x=admin' },
  };
  for (const [first, second] of [
    [OPEN, SHUT],
    [SHUT, OPEN],
  ]) {
    const { action, serve } = await planned(`HTTP on port 0: ${words}`, {
      rules: [
        { when: { path: '/a', input, is }, do: first },
        { when: { path: '/a' }, do: second },
      ],
    });
    const { url } = await serve(action);
    const statuses = [right, wrong].map(async (init) => (await fetch(`${url}/a?token=abc1`, init)).status);
    expect(await Promise.all(statuses)).toEqual([200, 401]);
  }
});

test('that an input is there is no condition, unless the sentence makes it one', async () => {
  const { action } = await planned('JSON-RPC: pick for the size S gives 1, any other size gives error 7 "gone"', {
    rules: [
      {
        when: { method: 'pick', input: 'size', is: 'size' },
        do: [{ type: 'jsonrpc_error', code: 7, message: 'gone' }],
      },
      { when: { method: 'pick', input: 'size', is: 'S' }, do: [{ type: 'jsonrpc_success', result_json: 1 }] },
    ],
  });
  expect(action.event_handlers.map(({ match }) => Object.values(match).at(-1))).toEqual(['S', 'S', 'pick']);
});

test('a refusal does not give the token away', async () => {
  const refusal = { ...says('Send abc1', 401)[0], headers: [{ name: 'WWW-Authenticate', value: 'Bearer abc1' }] };
  const { action } = await planned('HTTP: /a needs the token abc1 and says "secret", otherwise 401', {
    rules: [
      { when: { path: '/a', input: 'token', is: 'abc1' }, do: OPEN },
      { when: { path: '/a' }, do: [refusal] },
    ],
  });
  expect(action.event_handlers.at(-1).handler.actions).toEqual([{ ...SHUT[0], headers: {} }]);
});

test('a guard for every path goes ahead of the paths', async () => {
  const { action } = await planned(
    'HTTP: any request whose X-Key header is not abc1 gets 401, otherwise GET /a says "secret"',
    {
      rules: [
        { when: { path: '/a', method: 'GET' }, do: OPEN },
        { when: { input: 'X-Key', is: 'abc1' }, do: SHUT },
      ],
    },
  );
  expect(action.event_handlers.map(({ match }) => match)).toEqual([
    { 'headers.x-key': { $not: 'abc1' } },
    { path: '/a', method: 'GET' },
  ]);
});

test('one number may be compared in two ways', async () => {
  const { action } = await planned(
    'HTTP: /a says "big" if the query parameter n is 50 or more, and "small" if n is under 50',
    {
      rules: ['big', 'small'].map((text) => ({ when: { path: '/a', input: 'n', is: '50' }, do: says(text) })),
    },
  );
  expect(action.event_handlers.map(({ match }) => match['query.n'])).toEqual([
    { $not: { $lt: 50 }, $glob: '*' },
    { $lt: 50 },
  ]);
});

test.for([
  ['/a says "secret" and is protected by the bearer token abc1', [{ path: '/a' }]],
  [
    '/a says "secret" only with the header X-Key: abc1 and X-Org: b2',
    [
      { path: '/a', input: 'X-Key', is: 'abc1' },
      { path: '/a', input: 'X-Org', is: 'b2' },
    ],
  ],
  ['serve ./site, but only with the header X-Key: abc1', [{ input: 'X-Key', is: 'abc1' }]],
])('a plan that would leave a guarded path open starts nothing: %s', async ([words, whens]) => {
  const rules = [...whens.map((when) => ({ when, do: OPEN })), { when: {}, do: SHUT }];
  await expect(plannedIn(scratch({ 'site/a': 'a' }), `HTTP: ${words}`, { rules })).rejects.toThrow(
    /Nothing was started/,
  );
});

test('a sentence with no condition is not taught of inputs', async () => {
  const { ollama } = await planned('HTTP: /a says "yes", other paths are 404', {
    rules: [{ when: { path: '/a' }, do: says('yes') }],
  });
  expect(JSON.stringify(ollama.requests[0])).not.toContain('input');
});

test.for([
  ['answer hello with a wave', 'some text', ['hello', 'hello with a wave', '*']],
  ['say if each line is a palindrome', 'some text', ['*']],
  ['df -h prints "full"', 'some command', ['df -h', '-h', '*']],
  ['the bucket logs holds a.txt', '/name.txt', ['/logs', '/logs/a.txt', '*']],
  ['all paths give a sorry page', '/', ['*']],
  ['the front page says hi', '/', undefined],
])('the choices for a condition come from the sentence: %s', ([sentence, sample, choices]) => {
  expect(choicesIn(sentence, sample)).toEqual(choices);
});
