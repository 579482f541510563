// Each kind of slip that small models were seen to make, and what the planner does about it.
import { expect, test } from 'vitest';
import { delayIn } from '../../src/planner/delays.ts';
import { readHints, splitInstances } from '../../src/planner/hints.ts';
import { scratch } from '../support/scratch.ts';
import { code, planned, plannedIn, says } from './planning.ts';

const rules = (...list) => ({ rules: list.map(([when, actions]) => ({ when, do: actions })) });
const matches = ({ event_handlers }) => event_handlers.map(({ match }) => match);
const offers = (request) => [
  ...new Set(JSON.stringify(request.format).match(/(?<="enum":\[")(?:script|compute|send_http_response)/g)),
];
const conditions = (request) => request.format.properties.rules.items.properties.when.properties;
const SEVEN = code("return [{type: 'send_http_response', status: 200, body: '7'}]");

test.for([
  ['HTTP: /a says "7"', ['send_http_response', 'compute']],
  ['HTTP: /a gives the length of the body', ['compute']],
  ['HTTP: /a gives the length of package.json', ['script']],
])('offers fixed answers, formulas or scripts, as the sentence calls for: %s', async ([sentence, choices]) => {
  const { ollama } = await planned(sentence, rules([{ path: '/a' }, SEVEN]));
  expect(offers(ollama.requests[0])).toEqual(choices);
});

test('a rejected reply that comes again gets the other lesson', async () => {
  const broken = rules([{ path: '/a' }, says('7', 9)]);
  const { action, ollama } = await planned('HTTP: /a says "7" to all', broken, broken, rules([{ path: '/a' }, SEVEN]));
  expect(ollama.requests.map((request) => offers(request).includes('script'))).toEqual([false, false, true]);
  expect(action.instruction).toBeUndefined();
});

test('a quoted answer that was left out is the only one that the next call can write', async () => {
  const { action, ollama } = await planned(
    'HTTP: /a says "one"',
    rules([{ path: '/a' }, says('uno')]),
    rules([{ path: '/a' }, says('one')]),
  );
  const [answer, other] = [ollama.requests[1].format.properties.rules.items.properties.do.items].flat();
  expect([answer.properties.body.enum, other]).toEqual([['one', 'one\n'], undefined]);
  expect([ollama.requests[1].prompt, action.instruction]).toEqual([ollama.requests[0].prompt, undefined]);
});

test.for([
  ['FTP: /a.txt holds "one"', false],
  ['FTP: /a.txt holds "one", and uploads are refused', true],
])('errors can be written only where one may be meant: %s', async ([sentence, isAllowed]) => {
  const reply = rules([{ path: '/a.txt' }, [{ type: 'send_file', content: 'one' }]]);
  const [{ format }] = (await planned(sentence, reply)).ollama.requests;
  expect(JSON.stringify(format).includes('file_error')).toBe(isAllowed);
});

test.for([
  ['DNS: a.test does not exist', ['send_dns_nxdomain']],
  ['DNS: refuse a.test', ['send_dns_refused']],
  ['DNS: ignore a.test, and say that b.test does not exist', ['send_dns_nxdomain', 'ignore_query']],
])('a rare action is offered where the words call for it: %s', async ([sentence, types]) => {
  const [{ format }] = (await planned(sentence, rules([{}, [{ type: types[0] }]]))).ollama.requests;
  expect(JSON.stringify(format).match(/send_dns_(?:nxdomain|refused)|ignore_query/g)).toEqual(types);
});

test('the records that two rules give one name become one answer', async () => {
  const record = (type, value) => [{ domain: 'a.test' }, [{ type: 'send_dns_records', records: [{ type, value }] }]];
  const { action } = await planned(
    'DNS: a.test is 192.0.2.8 and has the TXT "hi"',
    rules(record('A', '192.0.2.8'), record('TXT', 'hi'), record('NS', 'a.test')),
  );
  expect(action.event_handlers.map(({ handler }) => handler.actions[0].records.map(({ type }) => type))).toEqual([
    ['A', 'TXT'],
  ]);
});

test('a path that is to give no answer can be given only a fault', async () => {
  const { action, ollama } = await planned(
    'HTTP: /a never answers',
    rules([{ path: '/a' }, [{ type: 'stall_connection' }]]),
  );
  expect([offers(ollama.requests[0]), action.event_handlers[0].handler]).toEqual([[], { type: 'fault', stall: true }]);
});

test.for([
  ['TCP: HI gets "yo"', false],
  ['TCP: HI gets "yo" and is cut off', true],
])('a closing can be written only where one may be meant: %s', async ([sentence, isAllowed]) => {
  const [{ format }] = (await planned(sentence, rules([{ text: 'HI' }, [{ type: 'send_tcp_data', data: 'yo' }]])))
    .ollama.requests;
  expect(JSON.stringify(format).includes('close_connection')).toBe(isAllowed);
});

test('one made-up answer for everything is a part to play', async () => {
  const reply = rules([{}, [{ type: 'send_telnet_line', line: 'Good day, traveller' }]]);
  const { action } = await planned('Telnet with a gloomy innkeeper behind it', reply);
  expect([action.instruction, action.event_handlers]).toEqual(['Telnet with a gloomy innkeeper behind it', undefined]);
});

test('a task that became a rule is asked for alone, and code reads its interval', async () => {
  const send = (data) => [{ type: 'send_tcp_data', data }];
  const { action, ollama } = await planned(
    'TCP: answer HI with "yo", and twice a second, send "beat" to all peers',
    rules([{ text: 'HI' }, send('yo')], [{}, send('beat')]),
    { tasks: [{ every_secs: 2, do: send('beat') }] },
  );
  expect(ollama.requests[1].messages.at(-1).content).toBe('twice a second send "beat" to all peers');
  expect(action.scheduled_tasks).toMatchObject([{ interval_secs: 0.5, actions: send('beat') }]);
  expect(matches(action)).toEqual([{ text: 'HI' }]);
});

test('a part to play needs no planning call', async () => {
  const { action, ollama } = await planned('HTTP: pretend to be a museum');
  expect([action.instruction, ollama.requests.length]).toEqual(['HTTP: pretend to be a museum', 0]);
});

test("conditions are chosen from the sentence's own hosts, and rules are bounded by its cases", async () => {
  const { ollama } = await planned(
    'DNS: one.site.test does not exist',
    rules([{ domain: 'one.site.test' }, [{ type: 'send_dns_nxdomain' }]]),
  );
  expect(conditions(ollama.requests[0]).domain.enum).toEqual(['one.site.test', '*']);
  expect(ollama.requests[0].format.properties.rules.maxItems).toBe(1);
});

test.for([
  ['TCP: answer HI with "yo"', false],
  ['TCP: welcome each peer, and answer HI with "yo"', true],
])('greetings are taught only where they may be meant: %s', async ([sentence, isTaught]) => {
  const reply = {
    rules: [{ event: 'tcp_data_received', when: { text: 'HI' }, do: [{ type: 'send_tcp_data', data: 'yo' }] }],
  };
  const [{ prompt, format }] = (await planned(sentence, reply)).ollama.requests;
  expect(/greet|connection_opened/.test(prompt + JSON.stringify(format))).toBe(isTaught);
});

test('a rule from the examples is dropped with no further call, where the others cover the sentence', async () => {
  const { action, ollama } = await planned(
    'HTTP: /a says "one"',
    rules([{ path: '/a' }, says('one')], [{ path: '/alpha' }, says('first text')]),
  );
  expect([matches(action), action.instruction, ollama.requests.length]).toEqual([[{ path: '/a' }], undefined, 1]);
});

test.for([
  ['HTTP: /a says "one"', { path: '/a', method: 'GET' }, { path: '/a' }],
  ['HTTP: GET /a says "one"', { path: '/a', method: 'GET' }, { path: '/a', method: 'GET' }],
  ['HTTP: what is under /a says "one"', { path: '/a' }, { path: { $glob: '/a/*' } }],
  ['HTTP: paths that start with /a say "one"', { path: '/a' }, { path: { $glob: '/a*' } }],
  ['HTTP: a path with "cow" in it says "one"', { path: 'cow' }, { path: { $glob: '*cow*' } }],
  ['HTTP: all that is like /a says "one"', { path: '^/a/.*$' }, { path: { $glob: '/a/*' } }],
  ['HTTP: all other paths say "one"', { path: '!other' }, undefined],
])('a condition is mended from the sentence: %s', async ([sentence, when, match]) => {
  expect(matches((await planned(sentence, rules([when, says('one')]))).action)).toEqual([match]);
});

test('a wildcard for the names under a host stays one, though the sentence also speaks of the others', async () => {
  const records = [{ type: 'send_dns_records', records: [{ type: 'A', value: '192.0.2.9' }] }];
  const { action } = await planned(
    'DNS: all under site.test is 192.0.2.9; other names fail',
    rules([{ domain: '*.site.test' }, records]),
  );
  expect(matches(action)).toEqual([{ domain: { $glob: '*.site.test' } }]);
});

test('a server that is first described and then named is one server', () => {
  expect(splitInstances('I want a web server. HTTP on port 81')).toHaveLength(1);
  expect(splitInstances('A web server on port 80 and HTTP on port 81')).toHaveLength(2);
});

test.for([
  ['HTTP: the first request gets 500, later ones "one"', rules([{}, says('', 500)], [{}, says('one')]), [1, undefined]],
  [
    'HTTP: /a says "one", and give the path the prefix "at "',
    rules([{ path: '/a' }, says('one')], [{}, says('at {{event.path}}')]),
    [undefined, undefined],
  ],
])('both rules are kept: %s', async ([sentence, reply, times]) => {
  expect((await planned(sentence, reply)).action.event_handlers.map((one) => one.times)).toEqual(times);
});

test('a rule gets the closing that its own clause asks for', async () => {
  const send = (data) => [{ type: 'send_tcp_data', data, encoding: 'hex' }];
  const { action } = await planned(
    'TCP: END gets "ciao" and then disconnect, HI gets "yo"',
    rules([{ text: 'END' }, send('ciao')], [{ text: 'HI' }, send('yo')]),
  );
  expect(action.event_handlers.map(({ handler }) => handler.actions)).toEqual([
    [{ type: 'send_tcp_data', data: 'ciao' }, { type: 'close_connection' }],
    [{ type: 'send_tcp_data', data: 'yo' }],
  ]);
});

test('a second rule that only closes joins the first for its case', async () => {
  const [bye, close] = [{ type: 'send_tcp_data', data: 'ciao' }, { type: 'close_connection' }];
  const { action } = await planned(
    'TCP: END gets "ciao" and is cut off',
    rules([{ text: 'END' }, [bye]], [{ text: 'END' }, [close]]),
  );
  expect(action.event_handlers.map(({ handler }) => handler.actions)).toEqual([[bye, close]]);
});

test.for(['@junk.test', 'junk.test'])('the mail address %s stands for a domain', async (address) => {
  const refusal = { type: 'send_smtp_error', code: 550, message: 'No' };
  const { action } = await planned('SMTP that refuses mail for junk.test', {
    rules: [{ event: 'smtp_recipient_received', when: { address }, do: [refusal] }],
  });
  expect(matches(action)).toEqual([{ address: { $glob: '*@junk.test' } }]);
});

test.for([
  ['HTTP on port 0: /a gives {"n":[1]}', { path: '/a' }, says('{n:[1}'), '/a', '{"n":[1]}'],
  ['HTTP on port 0: /a greets who', { path: '/a' }, says('hi {{who}}'), '/a?who=ada', 'hi ada'],
  ['HTTP on port 0: /a/:id says "item <id>"', { path: '/a/:id' }, says('item <id>'), '/a/9', 'item 9'],
  ['HTTP on port 0: /a says "usage: get <key>"', { path: '/a' }, says('usage: get <key>'), '/a', 'usage: get <key>'],
  [
    'HTTP on port 0: /a gives a line',
    { path: '/a' },
    code("// it's\nreturn [{type: 'send_http_response', status: 200, body: 'x' + '\n'}]"),
    '/a',
    'x\n',
  ],
  ['HTTP on port 0: /a says "<b>one</b>"', { path: '/a' }, says('<b>one</b>'), '/a', '<b>one</b>'],
  [
    'HTTP on port 0: /a gives the key',
    { path: '/a' },
    code("return [{type: 'send_http_response', status: 200, body: 'is ' + event.headers['X-Key']}]"),
    '/a',
    'is k',
  ],
])('an answer is mended: %s', async ([sentence, when, actions, path, body]) => {
  const { action, serve } = await planned(sentence, rules([when, actions]));
  expect(await (await fetch((await serve(action)).url + path, { headers: { 'x-key': 'k' } })).text()).toBe(body);
});

test.for([
  ['HTTP: /a takes 1.5 seconds to say "one", /b says "two"', { path: '/a' }, 1500],
  ['HTTP: /a says "one", /b says "two", and delay everything by 300 ms', undefined, 300],
])('code reads a delay, and gives it to the right case: %s', async ([sentence, match, delay_ms]) => {
  const { action } = await planned(
    sentence,
    rules(
      [{ path: '/a' }, [...(match ? [] : [{ type: 'delay_reply', ms: 2 }]), ...says('one')]],
      [{ path: '/b' }, says('two')],
    ),
  );
  expect(action.event_handlers).toHaveLength(3);
  expect(action.event_handlers[0]).toEqual({
    event_pattern: 'http_request',
    match,
    handler: { type: 'fault', delay_ms },
  });
});

test("a client sends none of the examples' steps or text", async () => {
  const mail = { type: 'send_email', from: 'a@a.test', to: 'b@b.test', subject: 'Up' };
  const { action } = await planned('Send mail via SMTP at 127.0.0.1:81 from a@a.test to b@b.test about "Up"', {
    steps: [{ ...mail, body: 'This is the third text. Bye' }],
  });
  expect(JSON.stringify(action.steps)).not.toContain('third');
  expect(action.steps).toMatchObject([mail]);
});

const FILES = { 'site/index.html': 'hi', 'private/key': 'k', 'site.zone': 'a.test. 60 IN A 192.0.2.1\n' };

test.for([
  ['put ./site online over HTTP', './site'],
  ['FTP, root dir ./site', './site'],
  ['DNS, authoritative for site.zone', 'site.zone'],
  ['HTTP server serving ./site, keep ./private hidden', './site'],
  ['HTTP server serving ./site, do not expose ./private', './site'],
  ['HTTP server that puts all to ./private', undefined],
])('serves a path only from a clause that says no more than that: %s', async ([sentence, data]) => {
  const { action } = await plannedIn(scratch(FILES), sentence, rules([{ path: '/private' }, says('no', 403)]));
  expect(action.data).toBe(data);
});

test.for(['say "no" with retry after 30 seconds', 'it takes a second argument', 'reply and close after 5 seconds'])(
  'asks for no delay: %s',
  (clause) => {
    expect(delayIn(clause)).toBeUndefined();
  },
);

test.for([
  ['listen on udp 7001 and say "hi"', { role: 'server', port: 7001 }],
  ['Redis 7001', { role: 'server', port: 7001 }],
  ['HTTP 404 for everything', { role: 'server', port: undefined }],
  ['Drop a note on the NATS server at 127.0.0.1:7001', { role: 'client', remote: '127.0.0.1:7001' }],
  ['Create a mock of our HTTP API at localhost:7001', { role: 'server' }],
  ['Something for my Redis client to use, on port 7001', { role: 'server', port: 7001 }],
  ['A copy of the API in shop.yaml on port 7001', { role: 'server', port: 7001 }],
])('finds the role and the address: %s', ([sentence, hints]) => {
  expect(readHints(sentence)).toMatchObject(hints);
});

test('a text that is asked for again keeps the header of the first try', async () => {
  const first = rules([{ path: '/a' }, [{ ...says('')[0], headers: [{ name: 'Via', value: 'moon' }] }]]);
  const { action } = await planned(
    'HTTP: /a says "one", with the Via header moon',
    first,
    rules([{ path: '/a' }, says('one')]),
  );
  expect(action.event_handlers[0].handler.actions).toEqual([{ ...says('one')[0], headers: { Via: 'moon' } }]);
});

test("a delay is kept without the examples' answer, so that the store still answers", async () => {
  const reply = rules([{ name: 'GET' }, [{ type: 'redis_bulk_string', value: 'first text' }]]);
  const { action } = await planned('Redis where GET takes 2 seconds', reply);
  expect([action.instruction, action.event_handlers.map(({ handler }) => handler.type)]).toEqual([
    undefined,
    ['fault'],
  ]);
});

test('a failure for a statement on no table in particular is for every table', async () => {
  const error = [{ type: 'postgresql_error_response', message: 'full' }];
  const { action } = await planned(
    'PostgreSQL: INSERT and DELETE fail with "full"',
    rules([{ statement: 'insert into table' }, error], [{ statement: 'delete from table' }, error]),
  );
  expect(matches(action)).toEqual([{ statement: { $glob: 'insert *' } }, { statement: { $glob: 'delete *' } }]);
});

test('a named OID counts as said without its instance', async () => {
  const variables = [{ oid: 'sysName.0', type: 'string', value: 'box' }];
  const { action } = await planned(
    'SNMP: sysName is "box", and invent the others',
    rules([{ oid: 'sysName.0' }, [{ type: 'send_snmp_response', variables }]], [{}, [{ type: 'ask_model' }]]),
  );
  expect(matches(action)).toEqual([{ oid: 'sysName.0' }]);
});

test('answers that are to be made up need no planning call, whatever they are about', async () => {
  const { action, ollama } = await planned('SSH: improvise the output for whatever is typed');
  expect([action.instruction, ollama.requests]).toEqual([expect.stringContaining('improvise'), []]);
});

test('a port may follow the protocol in a later clause', () => {
  expect(readHints('stub of a shop, http 7001. /a says "one"').port).toBe(7001);
});
