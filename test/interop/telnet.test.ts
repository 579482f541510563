import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { daemon, eventsOf } from './peers.ts';

const line = (text) => ({ type: 'send_telnet_line', line: text });
const event_handlers = [
  rule('telnet_connection_opened', undefined, line('welcome')),
  rule('telnet_message_received', { message: 'quit' }, line('bye'), { type: 'close_connection' }),
  rule('telnet_message_received', undefined, line('you said [{{event.message}}]')),
];

function executable(command) {
  const path = join(scratch({ program: `#!/bin/sh\n${command}\n` }), 'program');
  chmodSync(path, 0o755);
  return path;
}

/** Runs a client on a terminal of its own, since only there does it echo and change modes. */
function onTerminal(command) {
  // The terminal outlives the client, or socat could end before it has read the client's last words.
  const running = start('socat', ['-', `EXEC:${executable(`${command}; exec cat`)},pty,setsid,ctty,stderr`]);
  return {
    screen: running.stdout,
    shows: (text) => until(() => running.stdout().includes(text)),
    type: (text) => running.child.stdin.write(`${text}\r`),
  };
}

describe.for([
  ['inetutils telnet', '127.0.0.1', (port) => `inetutils-telnet 127.0.0.1 ${port}`],
  ['inetutils telnet over IPv6', '::1', (port) => `inetutils-telnet ::1 ${port}`],
  ['inetutils telnet that opens negotiation', '127.0.0.1', (port) => `inetutils-telnet -- 127.0.0.1 -${port}`],
  ['busybox telnet', '127.0.0.1', (port) => `busybox telnet 127.0.0.1 ${port}`],
])('the server, to %s', ([, host, command]) => {
  test('takes typed lines with no negotiation in them', async () => {
    const rig = await serve({ protocol: 'telnet', host, event_handlers });
    const terminal = onTerminal(command(rig.port));
    await terminal.shows('welcome');
    terminal.type('first line');
    await terminal.shows('you said [first line]');
    terminal.type('quit');
    await terminal.shows('Connection closed');
    expect(eventsOf(rig, 'telnet_message_received')).toEqual([{ message: 'first line' }, { message: 'quit' }]);
    expect(terminal.screen()).toContain('bye');
    expect(terminal.screen()).not.toContain('^M');
  });

  test('hides the password, and shows typing again afterwards', async () => {
    const startup_params = { users: { ada: 'lovelace' }, prompt: 'ready> ' };
    const { port } = await serve({ protocol: 'telnet', host, event_handlers, startup_params });
    const terminal = onTerminal(command(port));
    await terminal.shows('login: ');
    terminal.type('ada');
    await terminal.shows('Password: ');
    terminal.type('lovelace');
    await terminal.shows('ready> ');
    terminal.type('visible');
    await terminal.shows('you said [visible]');
    expect(terminal.screen()).toContain('ready> visible');
    expect(terminal.screen()).not.toContain('lovelace');
  });
});

test('the client negotiates with inetutils telnetd, and talks to the program behind it', async () => {
  const port = await freePort();
  const program = executable('echo started; while read -r line; do echo "got [$line]"; done');
  const telnetd = executable(`exec telnetd -h -E ${program}`);
  await daemon(
    'socat',
    ['-d', '-d', `TCP4-LISTEN:${port},reuseaddr,bind=127.0.0.1`, `EXEC:${telnetd},nofork`],
    'listening on',
  );
  const rig = testEngine();
  await rig.connect({
    protocol: 'telnet',
    remote_addr: `127.0.0.1:${port}`,
    steps: ['one', 'two words'].map((command) => ({ type: 'send_command', command })),
  });
  await until(() => rig.printed().includes('got [two words]\n'));
  expect(rig.printed().match(/started|got .*/g)).toEqual(['started', 'got [one]', 'got [two words]']);
  expect(rig.printed()).toMatch(/^[\n -~]*$/);
});
