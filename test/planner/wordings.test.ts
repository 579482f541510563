// Chatty and roundabout sentences, and what code must read in them before any model does.
import { expect, test } from 'vitest';
import { readHints, splitInstances } from '../../src/planner/hints.ts';
import { instructed } from '../../src/planner/plan-logins.ts';
import { plan } from '../../src/planner/planner.ts';
import { deniesALogin, readLogins } from '../../src/planner/read-logins.ts';
import { withoutRemarks } from '../../src/planner/remarks.ts';
import { testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { planned, plannedIn } from './planning.ts';

const FILES = { 'pub/a.txt': '', 'towns.csv': 'name\nOslo\n', 'lab.zone': 'a.test. 60 IN A 192.0.2.1\n' };

async function withoutModel(sentence) {
  const options = { log: testEngine().log, root: scratch(FILES), signal: new AbortController().signal };
  return (await plan(sentence, options))[0];
}

function requestIn(sentence) {
  const { rest, protocol } = readHints(sentence);
  return withoutRemarks(rest, { protocol }).request;
}

test.for([
  ['Could you run JSON-RPC on port 81? The method ping gives "pong"', 'The method ping gives "pong"'],
  ['Hi! Testing our retry code. HTTP on 8081: /a gives 503. Thanks a lot', 'HTTP: /a gives 503.'],
  ['For my cart tests I want a TCP server (port 81) that says "x"', 'I want a TCP server that says "x"'],
  ['SNMP on 1161 because our Nagios needs a target; sysName is "a"', 'SNMP; sysName is "a"'],
  ['S3 on 9000, no credentials needed. The bucket b holds a.txt', 'The bucket b holds a.txt'],
  ["I'm learning MQTT and need something to connect to. Port 1883 is fine", ''],
  ['Frontend dev here. HTTP on 81: /a says "x"', 'HTTP: /a says "x"'],
  ['The office moves next week, so please bring up a throwaway Redis on 6380', ''],
])('takes the remarks out of: %s', ([sentence, request]) => {
  expect(requestIn(sentence)).toBe(request);
});

test.for([
  "I'm learning Spanish. Telnet, correct my sentences",
  'You are a help desk. Our app is a photo editor',
  "I'm building a weather app. Give me an API",
  'I need to reproduce a laggy resolver. DNS, a.test is 192.0.2.1',
  "I'm testing my client against a server that lies",
  'My app needs a slow Redis',
  'My app uses the key visits. Set it to 1',
  'HTTP, for test users return 403',
  'HTTP, /a says We are testing, please come back',
  'TCP: "thanks" gets "please", and hello gets hi',
])('keeps all of: %s', (sentence) => {
  expect(requestIn(sentence)).toBe(sentence);
});

test('says which remarks it has left out', async () => {
  const { action, lines, ollama } = await planned('Hello, I need a Redis on 6380 for my unit tests');
  expect([action, ollama.requests]).toEqual([{ type: 'open_server', protocol: 'redis', port: 6380 }, []]);
  expect(lines.join()).toContain('Read as asking nothing: "for my unit tests"');
});

test.for([
  ['what does http://localhost:81/a return?', { role: 'client', remote: 'http://localhost:81' }],
  ['The key a is stale in memcached at 127.0.0.1:81, get rid of it', { role: 'client', remote: '127.0.0.1:81' }],
  ['Can you publish "x" to a/b? The MQTT broker is at 127.0.0.1:81', { role: 'client', remote: '127.0.0.1:81' }],
  ['Redis is already running on port 81. Connect and set a to 1', { role: 'client', remote: '127.0.0.1:81' }],
  ['A Redis is listening at 127.0.0.1:81. Make the key a last a minute', { role: 'client', remote: '127.0.0.1:81' }],
  ['mqtt 127.0.0.1:81, publish 19 to a/b', { role: 'client', remote: '127.0.0.1:81' }],
  ['A fast SMTP sink on localhost:81, drop all mail', { role: 'server', port: 81 }],
  ['How about a Redis on 127.0.0.1:81?', { role: 'server', port: 81 }],
  ['My script calls http://localhost:81/a and expects "x". Fake that', { role: 'server', port: 81 }],
  ['The old one is gone. Redis on 6380 where GET fails', { port: 6380 }],
  ['An FTP server, the port is 81', { port: 81 }],
  ['Use 81 as the port for an HTTP stub', { port: 81 }],
  ['HTTP server, /a says the party is on 2030', { port: undefined }],
  ['Our Redis is too heavy, so I want memcached on 11311', { protocol: { text: 'memcached' }, port: 11_311 }],
])('finds the role and the address of: %s', ([sentence, hints]) => {
  expect(readHints(sentence)).toMatchObject(hints);
});

test('a protocol that is named in a remark opens nothing', () => {
  expect(splitInstances("I'm testing a Redis client. Memcached on 11311")).toHaveLength(1);
});

test.for([
  ['Postgres on 5433. One account: ada, password s3cret. Wrong credentials must be rejected', { ada: 's3cret' }],
  ['MQTT on 1884. One signs in as ada with password a1, the other as bob with password b2', { ada: 'a1', bob: 'b2' }],
  ['IMAP on 1143. Only the user ada can enter, her password is s3cret', { ada: 's3cret' }],
  ["SSH on 2222. ada's password is a1 and bob's is b2", { ada: 'a1', bob: 'b2' }],
  ['FTP on 2121 with two accounts: ada (password a1) and bob (password b2)', { ada: 'a1', bob: 'b2' }],
  ['FTP on 2121. Password is a1, username is ada. Anyone else is out', { ada: 'a1' }],
  ['Could you start MySQL on 3307, so that I can log in as ada with password a1?', { ada: 'a1' }],
  ['MySQL on 3307: ada logs in with r34d, bob logs in with wr1te', { ada: 'r34d', bob: 'wr1te' }],
  ['FTP on 2121, user ada, password a1. If the password is not correct, the connection must fail', { ada: 'a1' }],
  ['Telnet on 2323, guest can log in with any password', { guest: null }],
])('code reads the logins, and leaves no instruction, with or without planning: %s', async ([sentence, users]) => {
  const { type: _type, port: _port, protocol, ...fields } = await withoutModel(sentence);
  expect(fields).toEqual({ startup_params: { users } });
  expect(await instructed(protocol, sentence, testEngine().log)).toEqual(fields);
});

test('with no planning, code lets anybody in where the words do', async () => {
  const paramsFor = async (words) => (await instructed('ssh', words, testEngine().log)).startup_params;
  expect(await paramsFor('A honeypot that takes any password')).toEqual({ users: { '*': null } });
  expect(await paramsFor('A honeypot that takes any password that rhymes')).toBeUndefined();
});

test.for([
  ['FTP, user eve with password a1 must be refused', true],
  ['FTP, user eve, password a1, is not allowed', true],
  ['SSH, everyone can log in except root', true],
  ['SSH, accept any password except hunter2', true],
  ['SSH, user bob password a1, but only on weekdays', false],
  ['FTP, ada and bob with password a1', false],
  ['FTP. My colleague Fred needs it. Password a1', false],
])('code lets nobody in on: %s', ([sentence, isDenial]) => {
  expect([readLogins(sentence), deniesALogin(sentence)]).toEqual([undefined, isDenial]);
});

test.for([
  ["I've got some files in ./pub that my scanner should be able to download over FTP. Port 2121 please", './pub'],
  ["Our designer sent a site, it's in the pub directory. Serve it over HTTP on 8081", 'pub'],
  ['I have exported towns.csv and I would like to query it with my MySQL client. Use port 3307', 'towns.csv'],
  ['We keep our DNS records in lab.zone. Could you answer queries from it on port 5354?', 'lab.zone'],
])('finds the data, and needs no model: %s', async ([sentence, data]) => {
  expect(await withoutModel(sentence)).toMatchObject({ data, port: expect.any(Number) });
});

test.for([
  'FTP server. My diary is in ./pub, never serve it',
  'FTP server, and keep the logs in ./pub',
  'FTP server, stay clear of ./pub',
])('serves no folder on: %s', async (sentence) => {
  expect((await plannedIn(scratch(FILES), sentence)).action.data).toBeUndefined();
});

test.for([
  ['Hi, could you fetch /a?b=1 from the web server at 127.0.0.1:81? Thanks', { method: 'GET', path: '/a?b=1' }],
  ['PUT the text "a b" to http://127.0.0.1:81/a.txt', { method: 'PUT', path: '/a.txt', body: 'a b' }],
  ['post {"a":[1]} to http://127.0.0.1:81/a', { method: 'POST', path: '/a', body: { a: [1] } }],
])('code spells out the request: %s', async ([sentence, step]) => {
  expect((await withoutModel(sentence)).steps).toEqual([{ type: 'send_http_request', ...step }]);
});

test.for(['fetch http://127.0.0.1:81/a and delete it', 'what does DELETE do on http://127.0.0.1:81/a?'])(
  'code spells out no request on: %s',
  async (sentence) => {
    await expect(withoutModel(sentence)).rejects.toThrow(/needs a model/);
  },
);

test.for([
  ['run SELECT 1 against mysql at 127.0.0.1:81 as root', { username: 'root' }, 'SELECT 1'],
  [
    'On the MySQL server at 127.0.0.1:81 run "SELECT 1", user ada, password a1',
    { username: 'ada', password: 'a1' },
    'SELECT 1',
  ],
  [
    'connect to MySQL at 127.0.0.1:81 (login ada / pw a1) and run SELECT 1 as x',
    { username: 'ada', password: 'a1' },
    'SELECT 1 as x',
  ],
  [
    'connect to MySQL at 127.0.0.1:81 and run CREATE USER b IDENTIFIED BY b2',
    undefined,
    'CREATE USER b IDENTIFIED BY b2',
  ],
])("tells a client's login from its errand: %s", async ([sentence, login, query]) => {
  const { startup_params, steps } = await withoutModel(sentence);
  expect([startup_params, steps]).toEqual([login, [{ type: 'execute_query', query }]]);
});

test.for([
  ['FTP server user a password b1 ', 'login ', 'zz'],
  ['FTP server login ', 'login ', 'zz user a password b1'],
  ['FTP server password ', 'a1', ' z z'],
  ['FTP server password ', 'a1/', ' z z'],
  ['FTP server ', ' ', 'zz'],
  ['HTTP: ', 'a, ', 'zz'],
])('reads to the end of %j and a long run of %j', async ([start, unit, end]) => {
  await expect(withoutModel(start + unit.repeat(7900 / unit.length) + end)).rejects.toThrow(/needs a model/);
});
