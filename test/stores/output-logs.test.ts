import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { OutputLogs } from '../../src/stores/output-logs.ts';
import { scratch } from '../support/scratch.ts';

function logsIn(folder, maxBytes?) {
  const reports = [];
  const contents = () =>
    Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
  return { logs: new OutputLogs(folder, (message) => reports.push(message), maxBytes), reports, contents };
}

test('each owner and name gets a new file, with one line for each entry', async () => {
  vi.setSystemTime('2030-01-02T03:04:05Z');
  onTestFinished(() => void vi.useRealTimers());
  const stem = 'netget_hits_2030_01_02_03_04_05';
  const { logs, contents } = logsIn(scratch({ [`${stem}.log`]: 'older' }));
  logs.append('server-1', 'hits', 'a\r\nforged\x1b[2J');
  logs.append('server-2', 'hits', 'other');
  logs.append('server-1', 'hits', 'b');
  await logs.release('server-1');
  await logs.close();
  expect(contents()).toEqual({
    [`${stem}.log`]: 'older',
    [`${stem}-2.log`]: 'a\\r\\nforged\\u001b[2J\nb\n',
    [`${stem}-3.log`]: 'other\n',
  });
});

test('bad names, too many names and a full file drop entries, and each is reported once', async () => {
  const { logs, reports, contents } = logsIn(scratch(), 10);
  for (let index = 0; index < 20; index++) {
    logs.append('server-1', `../up${index}`, 'x');
    for (let entry = 0; entry < (index === 0 ? 5 : 1); entry++) logs.append('server-1', `log${index}`, 'four');
  }
  await logs.close();
  expect(Object.values(contents()).sort()).toEqual([...Array(15).fill('four\n'), 'four\nfour\n']);
  expect(reports).toEqual(
    ['1 to 64 letters', 'log0 has reached', '16 logs already'].map((part) => expect.stringContaining(part)),
  );
});

test('a folder that cannot be written is reported and throws nothing', async () => {
  const { logs, reports } = logsIn(join(scratch({ file: '' }), 'file'));
  logs.append('global', 'hits', 'a');
  logs.append('global', 'hits', 'b');
  await logs.close();
  expect(reports).toEqual([expect.stringContaining('entries for the log hits are dropped')]);
});
