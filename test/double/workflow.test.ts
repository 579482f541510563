import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { NETGET, netget, start, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';

const SERVERS = JSON.stringify(
  ['http', 'redis', 'http'].map((protocol) => ({ type: 'open_server', protocol, port: 0 })),
);

test('--exec passes each address, gives the status, and ends what the command left running', async () => {
  // The sleeper holds stdout open, so the run cannot end while it lives.
  const command =
    'sleep 600 & echo $NETGET_URL $NETGET_HTTP_URL $NETGET_REDIS_URL $NETGET_3_HOST:$NETGET_3_PORT; exit 7';
  const { status, stdout, stderr } = await netget(['--no-model', '--exec', command, SERVERS]);
  const [first, second, third] = stderr.match(/(?<=listening on )\S+/g);
  expect([status, stdout]).toEqual([7, `http://${first} http://${first} redis://${second} ${third}\n`]);
  await expect(dial(first.split(':')[1])).rejects.toThrow('ECONNREFUSED');
  expect((await netget(['--no-model', '--exec', 'kill -9 $$', SERVERS])).status).toBe(137);
  expect(await netget(['--no-model', '--exec', 'echo ran', '--server', 'nope'])).toMatchObject({
    status: 2,
    stdout: '',
  });
});

test('a signal ends a command that ignores it, and that is no success', async () => {
  const running = start(process.execPath, [
    NETGET,
    '--no-model',
    '--exec',
    'trap "" TERM; echo on; sleep 600',
    SERVERS,
  ]);
  await until(() => running.stdout());
  running.child.kill();
  expect((await running.exited).status).not.toBe(0);
});

test('--watch reloads with no connection dropped, and a typo keeps the old rules', async () => {
  const file = join(scratch(), 'echo.yaml');
  const document = (text, more = '') =>
    `actions:\n${more}  - type: open_server\n    protocol: tcp\n    event_handlers:\n      - event_pattern: "*"\n        handler: {type: static, actions: [{type: ${text}}]}\n`;
  writeFileSync(file, document('send_tcp_data, data: one'));
  const running = await startNetget(['--no-model', '--watch', '--load', file]);
  const peer = await dial(running.port);
  const edit = async (text, reported, answer) => {
    const [before, heard] = [running.stderr().length, peer.text()];
    writeFileSync(file, text);
    await until(() => reported.test(running.stderr().slice(before)));
    peer.socket.write('?');
    await peer.hears(heard + answer);
  };
  await edit(document('send_tcp_data, data: two!'), /Reloaded/, 'two!');
  await edit(document('send_tcp_dta, data: three'), /echo.yaml:6: .*Did you mean send_tcp_data/, 'two!');
  await edit(
    document('send_tcp_data, data: four', '  - {type: open_server, protocol: http, port: 0}\n'),
    /Reloaded/,
    'four',
  );
  const [, port] = /http server #\d+ is listening on 127.0.0.1:(\d+)/.exec(running.stderr());
  await edit(document('send_tcp_data, data: five'), /Reloaded/, 'five');
  await expect(dial(port)).rejects.toThrow('ECONNREFUSED');
});
