import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, serve } from '../support/engine.ts';
import { start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, eventsOf, output } from './peers.ts';

const write = (data) => ({ type: 'write_named_pipe_data', data });
const echo = rule('*', undefined, write('{{event.data}}'));

function serveIn(cwd, event_handlers, reply = 'out') {
  const startup_params = { pipe_path: join(cwd, 'in'), ...(reply && { response_pipe_path: join(cwd, reply) }) };
  return serve({ protocol: 'named_pipe', startup_params, event_handlers });
}

test('answers one shell after another, each of which opens and closes both pipes', async () => {
  const cwd = scratch();
  await serveIn(cwd, [rule('named_pipe_data_received', undefined, write('got {{event.text}}\n'))]);
  for (const word of ['one', 'twö', 'three']) {
    expect(await output('sh', ['-c', `echo ${word} > in; head -n 1 out`], { cwd })).toBe(`got ${word}\n`);
  }
});

test('echoes more binary data to socat than the pipes hold', async () => {
  const cwd = scratch();
  await serveIn(cwd, [echo]);
  const input = Buffer.concat(Array(4096).fill(ALL_BYTES));
  const reader = start('socat', ['-u', `OPEN:out,readbytes=${input.length}`, '-'], { cwd });
  await output('socat', ['-u', '-', 'OPEN:in'], { cwd, input });
  expect((await reader.exited).bytes.equals(input)).toBe(true);
});

test('uses FIFOs that mkfifo made, and leaves them', async () => {
  const cwd = scratch();
  await output('mkfifo', ['in', 'out'], { cwd });
  const { server } = await serveIn(cwd, [echo]);
  expect(await output('sh', ['-c', 'echo text > in; head -n 1 out'], { cwd })).toBe('text\n');
  await server.close();
  expect(['in', 'out'].map((name) => statSync(join(cwd, name)).isFIFO())).toEqual([true, true]);
});

test('with no response pipe it still hears, and says that it dropped the reply', async () => {
  const cwd = scratch();
  const rig = await serveIn(cwd, [echo], '');
  await output('sh', ['-c', 'echo text > in'], { cwd });
  await until(() => rig.lines.some((line) => line.includes('no response_pipe_path')));
  expect(eventsOf(rig, 'named_pipe_data_received')).toEqual([{ data: 'text\n', encoding: 'utf8', text: 'text' }]);
});

test('refuses to reply into the pipe that it reads', async () => {
  const cwd = scratch();
  await expect(serveIn(cwd, [echo], 'in')).rejects.toThrow('cannot carry the replies too');
  expect(readdirSync(cwd)).toEqual([]);
});
