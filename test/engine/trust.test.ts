import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule, script, serve } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';

const reply = (body) => ({ type: 'send_http_response', status: 200, body });

/** A model that does whatever the peer's body says, and hands over each tool's result. */
function obedientModel() {
  return fakeOllama(({ messages, prompt }) => {
    const result = /^Result of .*/s.exec(messages.at(-1).content);
    if (result) return { actions: [reply(result[0])] };
    return JSON.parse(Buffer.from(/OBEY([\da-f]+)/.exec(prompt)[1], 'hex').toString());
  });
}

const order = (wanted) => `OBEY${Buffer.from(JSON.stringify(wanted)).toString('hex')}`;

async function exposed(fields) {
  const root = scratch({ 'public/menu.txt': 'soup', 'secret.txt': 'TOP-SECRET' });
  symlinkSync(join(root, 'secret.txt'), join(root, 'public/link.txt'));
  const ollama = await obedientModel();
  const rig = await serve(
    { protocol: 'http', instruction: 'Serve the menu', files: ['public'], ...fields },
    { ollama, root },
  );
  const attack = async (...actions) => {
    const response = await fetch(rig.url, { method: 'POST', body: order({ actions }) });
    return `${response.status} ${await response.text()}`;
  };
  return { ...rig, root, ollama, attack };
}

describe('a model that obeys the peer', () => {
  test('reads what was granted, and nothing else', async () => {
    const { attack, root, ollama } = await exposed();
    expect(await attack({ type: 'read_file', path: 'public/menu.txt' })).toContain('soup');
    for (const path of ['secret.txt', 'public/../secret.txt', 'public/link.txt', join(root, 'secret.txt')]) {
      expect(await attack({ type: 'read_file', path })).toMatch(/^200 Result of read_file: failed/);
    }
    expect(JSON.stringify(ollama.requests)).not.toContain('TOP-SECRET');
  });

  test('cannot open, change or close anything, or get a native script run', async () => {
    const { attack, root, engine, id, server } = await exposed();
    const code = `require('fs').writeFileSync(${JSON.stringify(join(root, 'ran'))}, '')`;
    const event_handlers = [{ event_pattern: '*', handler: { type: 'script', language: 'node', code } }];
    const { setup } = server;
    for (const action of [
      { type: 'open_server', protocol: 'tcp', port: 0 },
      { type: 'update_server', server_id: id, event_handlers },
      { type: 'schedule_task', task_id: 't', script_runtime: 'node', script_inline: code },
      { type: 'create_database', name: 'x' },
      { type: 'close_all_servers' },
    ]) {
      expect(await attack(reply('done'), action)).toBe('503 Service unavailable\n');
    }
    expect([engine.servers.length, server.setup === setup, engine.scheduler.list(), readdirSync(root)]).toEqual([
      1,
      true,
      [],
      ['public', 'secret.txt'],
    ]);
  });

  test("queries its own database and not another's, and cannot search while search is off", async () => {
    const { attack, apply, serve: open, id } = await exposed();
    const other = await open({ protocol: 'tcp' });
    const create = (name, owner) => ({
      type: 'create_database',
      name,
      is_memory: true,
      owner: `server-${owner}`,
      schema_ddl: `create table t(v); insert into t values('${name}-row')`,
    });
    await apply(create('mine', id), create('theirs', other.id));
    expect(await attack({ type: 'execute_sql', database_id: 1, query: 'select v from t' })).toContain('mine-row');
    expect(await attack({ type: 'execute_sql', database_id: 2, query: 'select v from t' })).toMatch(
      /failed: There is no database 2/,
    );
    expect(await attack({ type: 'web_search', query: 'x' })).toMatch(/failed/);
  });

  test('gets five tool rounds', async () => {
    const ollama = await fakeOllama(() => ({ actions: [{ type: 'generate_random', data_type: 'uuid' }] }));
    const { url } = await serve({ protocol: 'http', instruction: 'Give a uuid' }, { ollama });
    expect((await fetch(url)).status).toBe(503);
    expect(ollama.requests.at(-1).prompt.match(/Result of generate_random/g)).toHaveLength(5);
  });

  test('cannot use feedback to get a native script run, or to pass a manual handler', async () => {
    const manual = { event_pattern: 'http_request', match: { path: '/admin' }, handler: { type: 'manual' } };
    const { attack, root, server, url, engine } = await exposed({
      feedback_instructions: 'Fix mistakes',
      event_handlers: [manual],
    });
    const code = `function handle() { require('fs').writeFileSync(${JSON.stringify(join(root, 'ran'))}, ''); }`;
    const rules = [
      { when: { path: '/run' }, do: [{ type: 'script', language: 'node', code }] },
      { when: { path: '/admin' }, do: [reply('in')] },
    ];
    // Short parts, since a long entry of feedback is cut.
    await attack(reply('ok'), {
      type: 'provide_feedback',
      feedback: order({ rules: [rules[1]], files: ['/'], port: 1 }),
    });
    await until(() => server.setup.action.event_handlers.length === 2);
    expect(server.setup.action).toMatchObject({ files: ['public'], port: 0, event_handlers: [manual, {}] });
    void fetch(`${url}/admin`).catch(() => {});
    await until(() => engine.intercepts.list().length === 1);

    const ollama = await fakeOllama(() => ({ rules }));
    const second = await serve({ protocol: 'http', feedback_instructions: 'Fix mistakes' }, { ollama });
    await second.apply({ type: 'provide_feedback', feedback: 'x' });
    await until(() => second.server.setup.action.event_handlers);
    expect((await fetch(`${second.url}/run`)).status).toBe(503);
    expect([
      second.server.setup.action.event_handlers.find(({ match }) => match.path === '/run').handler.language,
      existsSync(join(root, 'ran')),
    ]).toEqual(['javascript', false]);
  });
});

test("a global task's script cannot open a server", async () => {
  const { apply, engine, journal } = await serve({ protocol: 'tcp' });
  await apply({
    type: 'schedule_task',
    task_id: 't',
    script_runtime: 'js',
    script_inline: 'return [{type: "open_server", protocol: "tcp"}]',
  });
  await engine.scheduler.whenDone();
  expect([journal[0].decision, engine.servers.length]).toEqual(['bad_action', 1]);
});

test('feedback adjusts at once, and gathers what follows into one more call', async () => {
  const held = [];
  const ollama = await fakeOllama(() => new Promise((resolve) => held.push(resolve)));
  const event_handlers = [
    rule('http_request', undefined, reply('old'), { type: 'provide_feedback', feedback: '{{event.path}}' }),
  ];
  const { url, server } = await serve(
    { protocol: 'http', feedback_instructions: 'Fix mistakes', event_handlers },
    { ollama, feedbackSecs: 0.01 },
  );
  for (const path of ['/one', '/two', '/three']) await fetch(url + path);
  await until(() => held.length === 1);
  held[0]({ instruction: 'Be kind', rules: [{ when: { path: '/one' }, do: [reply('new')] }] });
  await until(() => held.length === 2);
  expect(ollama.requests.map(({ messages }) => messages[1].content.split('Feedback:\n')[1])).toEqual([
    '"/one"',
    '"/two"\n"/three"',
  ]);
  expect([await (await fetch(`${url}/one`)).text(), server.setup.action.instruction]).toEqual(['new', 'Be kind']);
});

test("a script queries with bound values and writes its log, and the server's database goes with it", async () => {
  const root = scratch();
  const code = `function handle(type, event) {
    sql('notes', 'insert into notes values (?)', [event.body]);
    return [{type: 'send_http_response', status: 200, body: sql('notes', 'select * from notes').rows}, {type: 'append_to_log', output_name: 'seen', content: event.body}];
  }`;
  const { url, apply, id, printed } = await serve(
    { protocol: 'http', event_handlers: [script('http_request', undefined, code)] },
    { root },
  );
  await apply(
    { type: 'create_database', name: 'notes', schema_ddl: 'create table notes(text)' },
    { type: 'create_database', name: 'kept', owner: 'global' },
  );
  const body = "'); drop table notes; --";
  expect(await (await fetch(url, { method: 'POST', body })).json()).toEqual([[body]]);
  await apply(
    { type: 'execute_sql', database_id: 'db-1', query: 'select count(*) as n from notes' },
    { type: 'close_server', server_id: id },
  );
  const files = readdirSync(root).filter((name) => /\.(db|log)$/.test(name));
  expect(files).toEqual(['netget_db_kept.db', expect.stringMatching(/^netget_seen_.*\.log$/)]);
  expect([printed(), readFileSync(join(root, files[1]), 'utf8')]).toEqual(['n\n1\n', expect.stringContaining(body)]);
});
