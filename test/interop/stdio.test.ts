import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, script } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { NETGET, run, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, daemon } from './peers.ts';

const write = (data) => ({ type: 'write_stdout', data });
const echo = rule('*', undefined, write('{{event.data}}'));
const documentOf = (...servers) =>
  JSON.stringify({ actions: servers.map((fields) => ({ type: 'open_server', protocol: 'stdio', ...fields })) });

/** Runs a shell line in which `filter` is the command. `filterStatus` is that command's own exit status. */
async function pipeline(line, servers, { model = '--no-model', files } = {}) {
  const filter = `"$NODE" "$NETGET" ${model} --load filter.json; echo $? > status`;
  const cwd = scratch({ 'filter.json': documentOf(...[servers].flat()), 'filter.sh': filter, ...files });
  const env = { ...process.env, NODE: process.execPath, NETGET };
  const result = await run('sh', ['-c', `filter() { sh filter.sh; }; ${line}`], { cwd, env });
  return { ...result, filterStatus: Number(readFileSync(join(cwd, 'status'), 'utf8')) };
}

test('filters a pipeline, and a * rule does not fire at the end of the input', async () => {
  const result = await pipeline('printf "b\\na" | filter | tr a-z A-Z', { event_handlers: [echo] });
  expect(result).toMatchObject({ filterStatus: 0, stdout: 'B\nA' });
  expect(result.stderr).not.toMatch(/\[netget\]|warning|error/);
});

test.for(['cat data | filter | cat', 'filter < data > copy; cat copy'])(
  'passes 4 MiB of binary data: %s',
  async (line) => {
    const data = Buffer.concat(Array(16_384).fill(ALL_BYTES));
    const { bytes, filterStatus } = await pipeline(line, { event_handlers: [echo] }, { files: { data } });
    expect([filterStatus, bytes.length, bytes.equals(data)]).toEqual([0, data.length, true]);
  },
);

test('writes before the input and after its end, and flushes all of it', async () => {
  const event_handlers = [
    rule('stdio_started', undefined, write('head\n'), { type: 'write_stderr', data: 'a diagnostic\n' }),
    rule('stdio_input_closed', undefined, write('tail\n'.repeat(200_000))),
    echo,
  ];
  const result = await pipeline('echo body | filter | uniq -c', { event_handlers });
  expect([result.filterStatus, result.stdout.replace(/^ +/gm, '')]).toEqual([0, '1 head\n1 body\n200000 tail\n']);
  expect(result.stderr).toContain('a diagnostic\n');
});

test('ends with no output when there is no input', async () => {
  expect(await pipeline(': | filter', { event_handlers: [echo] })).toMatchObject({ filterStatus: 0, stdout: '' });
});

test('ends quietly when its reader has had enough', async () => {
  const result = await pipeline('yes | filter | head -n 2', { event_handlers: [echo] });
  expect(result).toMatchObject({ filterStatus: 0, stdout: 'y\ny\n' });
  expect(result.stderr).not.toMatch(/EPIPE|\[netget\]|error/);
});

test('close_stdio ends it although the input goes on', async () => {
  const event_handlers = [rule('*', undefined, write('once\n'), { type: 'close_stdio' })];
  expect(await pipeline('yes | filter', { event_handlers })).toMatchObject({ filterStatus: 0, stdout: 'once\n' });
});

test('keeps a character whole that arrives in two reads', async () => {
  const code = "function handle(type, event) { return [{type: 'write_stdout', data: '[' + event.data + ']'}]; }";
  const folder = scratch({ 'filter.json': documentOf({ event_handlers: [script('*', undefined, code)] }) });
  const running = await startNetget(['--no-model', '--load', join(folder, 'filter.json')]);
  const bytes = Buffer.from('a😀b');
  running.child.stdin.write(bytes.subarray(0, 3));
  await until(() => running.stdout() === '[a]');
  running.child.stdin.end(bytes.subarray(3));
  expect(await running.exited).toMatchObject({ status: 0, stdout: '[a][😀b]' });
});

test('the model may answer with nothing, and write at the end', async () => {
  const ollama = await fakeOllama([{ actions: [] }, { actions: [write('1 line\n')] }]);
  const model = `--ollama-url ${ollama.url}`;
  const result = await pipeline('echo text | filter', { instruction: 'Count the lines' }, { model });
  expect(result).toMatchObject({ filterStatus: 0, stdout: '1 line\n' });
  expect(result.stderr).not.toContain('[netget]');
});

test('a dead model puts one category line on stderr, and nothing on stdout', async () => {
  const model = '--ollama-url http://127.0.0.1:2';
  const { stdout, stderr } = await pipeline('echo text | filter', { instruction: 'Translate' }, { model });
  expect([stdout, stderr.match(/^\[netget\].*$/gm)]).toEqual(['', ['[netget] unavailable']]);
});

test('is refused while another stdio server runs', async () => {
  const result = await pipeline('yes | filter', [{ event_handlers: [rule('*', undefined)] }, {}]);
  expect(result).toMatchObject({ filterStatus: 1, stderr: expect.stringContaining('Another stdio server') });
});

test('is refused when stdin is a terminal', async () => {
  const link = join(scratch(), 'tty');
  await daemon('socat', ['-d', '-d', `PTY,link=${link},rawer`, 'PIPE'], 'starting data transfer');
  const result = await pipeline(`filter < "${link}"`, { event_handlers: [echo] });
  expect(result).toMatchObject({ filterStatus: 1, stderr: expect.stringContaining('stdin is a terminal') });
});
