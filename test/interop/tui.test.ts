import { existsSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { output } from './peers.ts';
import { terminal } from './terminal.ts';

const says = (body) => ({ type: 'send_http_response', status: 200, body });
const ECHO = {
  protocol: 'tcp',
  event_handlers: [rule('tcp_data_received', undefined, { type: 'send_tcp_data', data: '{{event.data}}' })],
};
const get = async (port, path = '/') => (await fetch(`http://127.0.0.1:${port}${path}`)).text();
/** The address of a backend that hangs up on everyone. */
const brokenBackend = async () => `127.0.0.1:${await listen(createServer((socket) => socket.resetAndDestroy()))}`;
const count = (text, part) => text.split(part).length - 1;
/** The input is the last row of the screen. */
const atBottom = (rows, typed = '') => new RegExp(`^(.*\n){${rows - 1}}>${typed && ` ${typed}`}\n$`);

test('a sentence is planned under a spinner, with the input live, and ends in a command that works', async () => {
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const ollama = await fakeOllama(() => held.then(() => ({ rules: [{ when: { path: '/hi' }, do: [says('Hello')] }] })));
  const term = await terminal(['--ollama-url', ollama.url]);
  await term.enter('HTTP on port 0: /hi says "Hello"');
  await term.shows(/Thinking [1-9]\d*s · Esc cancels/);
  await term.shows('queue 1');
  await term.enter('status', 'Nothing is running.');
  release();
  const [, command] = /path=\/hi -> send_http_response 200 Hello\s+Try: (curl.*)/.exec(await term.printed(/Try: curl/));
  expect(await output('sh', ['-c', command])).toContain('Hello');
  await term.shows(/\[1\] :\d+ http_request GET \/hi → .*200 Hello rule [\d.]+ms/);
  await term.shows(/#1 http :\d+ .*↓\d+ ↑\d+ │.*model fake:latest[\s\S]*tokens 120/);
});

test('Esc cancels the model, and nothing starts', async () => {
  let isDropped = false;
  const ollama = await fakeOllama(
    (_, response) =>
      void response.on('close', () => {
        isDropped = true;
      }),
  );
  const term = await terminal(['--ollama-url', ollama.url]);
  await term.enter('HTTP on port 0 about cats');
  await until(() => ollama.requests.length > 0);
  term.press('Escape');
  await term.shows('Cancelled.');
  await until(() => isDropped);
  await term.enter('/status', 'Nothing is running.');
});

test('commands need no model, and an unknown one never reaches it', async () => {
  const ollama = await fakeOllama(
    [],
    [
      { name: 'a:1', size: 2 },
      { name: 'b:1', size: 1 },
    ],
  );
  const config = scratch();
  const term = await terminal(['--ollama-url', ollama.url], { env: { XDG_CONFIG_HOME: config } });
  await term.open(ECHO);
  const broken = await brokenBackend();
  const port = await listen(createServer((socket) => socket.pipe(socket)));
  const database = {
    type: 'create_database',
    name: 'shop',
    is_memory: true,
    owner: 'global',
    schema_ddl: 'create table t (a)',
  };
  for (const [typed, shown] of [
    ['/stauts', 'There is no command /stauts. Did you mean /status?'],
    ['/hello says "hi"', 'There is no command /hello'],
    ['/log loud', 'Usage: /log [off|'],
    ['/help', /\/inspect \[N\] +Show exchange/],
    ['/model', 'Ollama: a:1, b:1'],
    ['model b:1', 'Model: b:1'],
    [`/backend ollama http://${broken}`, new RegExp(`error: [^>]*${broken}`)],
    ['/backend', /Model: b:1.*\s+Backends/],
    ['/handler static', 'Handlers: static'],
    ['/env python', 'python, which runs as you'],
    ['/docs', /telnet +stable/],
    ['/docs dns', 'Event `dns_query`'],
    ['/usage', '0 model calls'],
    ['/web on', 'Web search needs a provider'],
    [`/web http://${broken}`, 'Web search: on'],
    ['/update 1 {"initial_memory": "kept"}', 'tcp server #1 has changed'],
    ['/save mine', 'Saved 1 instance'],
    ['close server 1', 'tcp server #1 has stopped'],
    ['/load mine', 'tcp server #2 is listening'],
    ['/update 2 {"history": 1}', 'tcp server #2 has changed'],
    [`connect to tcp at 127.0.0.1:${port}`, 'tcp client #3 is connected'],
    ['/send 3 ping\\n', /\nping *\n/],
    ['close client 3', 'tcp client #3 has stopped'],
    [JSON.stringify(database), 'Database 1 (shop) is open'],
    ['/sqlite shop insert into t values (7)', '1 row changed'],
    ['/sqlite select a + 1 as n from t', /\nn *\n8/],
    ['close all', 'tcp server #2 has stopped'],
  ]) {
    await term.enter(typed, shown);
  }
  term.press('C-w', 'C-l');
  await term.shows('log debug  web off');
  expect(JSON.parse(readFileSync(join(term.home, 'mine.netget'), 'utf8')).actions).toMatchObject([
    { ...ECHO, initial_memory: 'kept' },
  ]);
  expect(JSON.parse(readFileSync(join(config, 'netget/settings.json'), 'utf8')).model).toBe('b:1');
  expect(ollama.requests).toEqual([]);
});

test('the input takes several lines and pastes, completes, and remembers across runs', async () => {
  const term = await terminal();
  term.type('/nope a\x1b[27;2;13~b\x1b[13;2uc');
  term.press('M-Enter', 'd', 'C-j');
  term.tmux('set-buffer', 'e\nf');
  term.tmux('paste-buffer', '-p');
  const lines = /> \/nope a\n {2}b\n {2}c\n {2}d\n {2}e\n {2}f\n$/;
  await term.shows(lines);
  await term.enter('', 'There is no command /nope');
  term.type('/st\t');
  await term.shows('/status /stop');
  term.press('C-u');
  term.type('/do\ttel\t');
  await term.shows(atBottom(24, '/docs telnet'));
  term.press('C-c');
  term.type('a postgresq\tserver');
  await term.shows(atBottom(24, 'a postgresql server'));
  term.press('C-c');
  await term.enter(' /private', 'no command /private');
  await term.enter('/quit');
  await term.shows(/\n\$\s*$/);
  expect(statSync(join(term.home, '.netget_history')).mode & 0o777).toBe(0o600);
  await term.start();
  term.press('Up', 'Up');
  await term.shows(lines);
});

test('peers are listed, inspected, sent to and dropped, and their escape codes stay text', async () => {
  const term = await terminal();
  const port = await term.open({
    protocol: 'http',
    event_handlers: [{ event_pattern: '*', handler: { type: 'manual' } }],
  });
  const page = get(port, '/%1B%5D2;pwned%07%1B%5B2J');
  await term.shows('1 event for you: /answer 1');
  await term.enter('/answer 1', 'Answers: send_http_response {status');
  await term.enter('/answer 1 201 by hand');
  expect(await page).toBe('by hand');
  await term.printed(/\[1\] :\d+ GET \/\\u001b\]2;pwned.* → 201 by hand operator/);
  const refused = get(port);
  await term.shows('/answer 2');
  await term.enter('/fail 2');
  expect(await refused).toMatch(/unavailable/);

  const peer = await dial(await term.open(ECHO));
  peer.socket.write('\x1b]2;pwned\x07hi');
  const [, id] = new RegExp(` #(\\d+) :${peer.socket.localPort} +↓12 ↑12`).exec(await term.shows('↓12 ↑12'));
  await term.enter('/inspect', /0000 1b 5d 32 3b 70 77 6e 65 64 07 68 69 +\.\]2;pwned\.hi/);
  await term.enter(`/send ${id} bye\\n`);
  await term.enter(`/send ${id} {"type": "send_tcp_data", "data": "21", "encoding": "hex"}`);
  await peer.hears('!');
  await term.enter(`/disconnect ${id}`);
  expect(await peer.ended()).toMatch(/hibye\n!$/);
  expect(term.tmux('display-message', '-p', '#{pane_title}')).not.toContain('pwned');
});

test('a first run says how to go on, and a download needs a yes', async () => {
  const term = await terminal([], { env: { OLLAMA_HOST: await brokenBackend() } });
  await term.shows('No model is set up yet. To go on:');
  await term.enter('Redis on port 0', 'redis server #1 is listening');
  await term.enter('a website about cats', /Download [\s\S]*\[y\/N\]/);
  term.press('n', 'o', 'Enter');
  await term.shows('Nothing was downloaded.');
  expect(await term.enter('/status', '0 events')).not.toMatch(/^> o/m);
});

test('a native script needs a yes at the terminal, even with --yes', async () => {
  const code = "def handle(t, e, m):\n  return [{'type': 'send_http_response', 'status': 200, 'body': 'py'}]";
  const ollama = await fakeOllama([{ rules: [{ when: {}, do: [{ type: 'script', code }] }] }]);
  const term = await terminal(['--yes', '--ollama-url', ollama.url]);
  const sentence = 'HTTP on port 0, use a python script to say py';
  await term.enter(sentence, 'runs as you? [y/N]');
  await term.enter('', '--allow-native-scripts');
  expect(ollama.requests).toEqual([]);
  await term.enter(sentence, /(\[y\/N\][\s\S]*){2}/);
  term.press('y');
  expect(await get(/listening on 127.0.0.1:(\d+)/.exec(await term.printed('is listening'))[1])).toBe('py');
});

test('the footer holds through resizes, and leaves nothing in the scrollback', async () => {
  const term = await terminal(['--no-model'], { env: { NO_COLOR: '1' } });
  const port = await term.open({ protocol: 'http' });
  await term.enter('/help', 'Ctrl+C cancels');
  term.type('draft');
  await term.shows(atBottom(24, 'draft'));
  for (const [at, [columns, rows]] of [
    [40, 24],
    [120, 30],
    [40, 14],
    [80, 24],
  ].entries()) {
    term.tmux('resize-window', '-x', columns, '-y', rows);
    await term.shows(new RegExp(`web off\n─{${columns - 1}}\n> draft\n$`));
    await output('curl', ['-s', '--noproxy', '*', `127.0.0.1:${port}/${at}/${'long'.repeat(30)}`]);
    expect(await term.shows(new RegExp(`^\\[${at + 1}\\] .*/${at}.* → 4.* store [\\d.]+ms$`, 'm'))).toMatch(
      atBottom(rows, 'draft'),
    );
    // A frame that is drawn during the next resize would have the old width.
    await term.shows(/#1 http :\d+ +↓/);
    expect([
      count(term.all(), 'model off'),
      count(term.all(), '#1 http :'),
      count(term.all(), 'Ctrl+C cancels'),
    ]).toEqual([1, 1, 1]);
  }
  expect(count(term.all(), ' store ')).toBe(4);
  expect(term.screen('-e', '-S', '-')).not.toContain('\x1b[');
});

test('commands destroy nothing that was not named', async () => {
  const root = scratch({ 'package.json': '{"name":"mine"}' });
  const term = await terminal(['--no-model', '--root', root]);
  await term.open(ECHO);
  const task = (task_id) => JSON.stringify({ type: 'schedule_task', task_id, delay_secs: 999, actions: [] });
  for (const [typed, shown] of [
    ['/stop peer 1', 'There is no connection 1'],
    ['/send 1 hi', 'tcp server #1 has no peer'],
    ['/save package.json', 'is not a netget document'],
    ['/save ~/kept', 'Saved 1 instance'],
    ['/save ~/kept', /(Saved 1 instance[\s\S]*){2}/],
    [task('a')],
    [task('b')],
    ['/load ~/kept', 'tcp server #2 is listening'],
    ['/stop task a', 'task a has stopped'],
    ['/stop', /#2 has stopped. *\ntask b has stopped/],
    ['/status', 'Nothing is running.'],
  ]) {
    await term.enter(typed, shown);
  }
  expect(readFileSync(join(root, 'package.json'), 'utf8')).toBe('{"name":"mine"}');
  expect([existsSync(join(term.home, 'kept.netget')), existsSync(join(root, '~'))]).toEqual([true, false]);
});

test('Ctrl+C cancels a long query, and netget goes on', async () => {
  const term = await terminal();
  await term.enter('{"type": "create_database", "name": "d", "is_memory": true}', 'is open');
  await term.enter('/sqlite with recursive n(a) as (select 1 union all select a + 1 from n) select count(*) from n');
  await term.shows('Esc cancels');
  term.press('C-c');
  await term.shows('Cancelled.');
  await term.enter('/status', 'Nothing is running.');
});

test('an error breaks between words, and an old history file becomes private', async () => {
  const home = scratch({ '.netget_history': 'earlier\n' });
  const term = await terminal(['--no-model'], { columns: 40, home });
  await term.enter('/stauts');
  await term.shows('error: There is no command /stauts.\nDid you mean /status?');
  expect(statSync(join(home, '.netget_history')).mode & 0o777).toBe(0o600);
});

test('a flood is summarised, and the input still works', async () => {
  const term = await terminal();
  const port = await term.open({ protocol: 'redis' });
  const flood = start('redis-benchmark', ['-p', port, '-t', 'set', '-P', '16', '-l', '-q']);
  await term.shows(/… in 1 s: [\d,]+ answered by #1/);
  await term.enter('/usage', '0 model calls');
  term.type('still here');
  await term.shows(atBottom(24, 'still here'));
  expect(flood.child.exitCode).toBeNull();
  expect(count(term.all(), ' store ')).toBeLessThan(100);
});

describe('the terminal is restored', () => {
  const signal = (name) => (term) => process.kill(JSON.parse(readFileSync(join(term.home, 'ready'), 'utf8')).pid, name);
  test.for([
    ['/quit', (term) => term.enter('/quit'), 0],
    ['Ctrl+C', (term) => term.press('C-c'), 0],
    ['Ctrl+D', (term) => term.press('C-d'), 0],
    ['Ctrl+Z', (term) => term.press('C-z'), 148],
    ['SIGTERM', signal('SIGTERM'), 0],
    ['SIGQUIT', signal('SIGQUIT'), 0],
    ['a crash', signal('SIGUSR2'), 1],
  ])('after %s', async ([, leave, status]) => {
    const home = scratch({ 'crash.cjs': "process.on('SIGUSR2', () => { throw new Error('crash'); });" });
    const term = await terminal(['--no-model', '--ready-file', 'ready'], {
      home,
      env: { NODE_OPTIONS: '--require ./crash.cjs' },
    });
    await term.enter('HTTP on port 0', 'is listening');
    await leave(term);
    await term.shows(/\n\$\s*$/);
    await term.enter('echo "status $?"; stty -a | grep -o " icanon\\| echo " | tr -d "\\n"; echo', `status ${status}`);
    await term.shows(' icanon echo');
    expect(term.all()).toContain('is listening');
    expect(term.all()).not.toContain('model off');
    expect(term.tmux('display-message', '-p', '#{cursor_flag}#{wrap_flag}')).toBe('11\n');
    if (status !== 148) return;
    await term.enter('fg');
    await term.shows(/#1 http :\d+[\s\S]*\n>\n$/);
  });
});
