import { tagged } from '../../../base/stealth.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { defineServer } from '../../../kit/server.ts';
import { filesKind } from '../../../stores/tree/store.ts';
import type { Connection } from '../../../transport/connection.ts';
import { sendDataAs } from './legacy.ts';
import { Terminal } from './terminal.ts';
import { events, params, pushes, type TelnetPeer } from './vocabulary.ts';

const LOGIN_TRIES = 3;

/** Gives the name, unless the login fails. */
async function logIn(peer: TelnetPeer, terminal: Terminal): Promise<string | undefined> {
  for (let tries = 0; tries < LOGIN_TRIES; tries++) {
    terminal.say('login: ');
    const username = (await terminal.readLine())?.trim();
    if (username === undefined) break;
    terminal.say('Password: ', true);
    const password = await terminal.readLine();
    if (password === undefined) break;
    const answer = await peer.ask('telnet_login', { username, password });
    if (answer.ok && answer.actions[0]?.type === 'accept_login') return username;
    terminal.say('Login incorrect\n');
  }
  return undefined;
}

async function serve(peer: TelnetPeer, stream: Connection): Promise<void> {
  const terminal = new Terminal(stream);
  const greeting = await peer.ask('telnet_connection_opened', {});
  if (greeting.ok) greeting.actions.forEach(terminal.perform);
  if (peer.params.send_first && !greeting.ok) terminal.notify(greeting.reason);
  if (peer.params.send_first && greeting.ok && !greeting.actions.some(({ type }) => type.startsWith('send_')))
    peer.warn('send_first is set, and nothing gave a greeting');
  const username = peer.params.users || peer.isHandled('telnet_login') ? await logIn(peer, terminal) : 'user';
  if (username === undefined) return;
  if (peer.params.shell) return (await import('./shell.ts')).serveShell(peer, stream, terminal, username);
  // Only now, so that a broadcast does not reach a peer that has not logged in.
  peer.onPush(terminal.perform);
  for (;;) {
    terminal.say(peer.params.prompt ?? '');
    const line = await terminal.readLine();
    if (line === undefined) return;
    const answer = await peer.ask('telnet_message_received', { message: line.trim() });
    if (!answer.ok) terminal.notify(answer.reason);
    else if (answer.actions.some(({ type }) => type === 'run_in_shell')) terminal.notify('unavailable');
    else answer.actions.forEach(terminal.perform);
  }
}

export default defineServer({
  port: 23,
  params,
  events,
  pushes,
  store: { ...filesKind, isIncidental: true },
  legacy: { send_data: sendDataAs('send_telnet_message', 'message') },
  listeners: [overTcp(serve, { busy: tagged('too many connections\r\n') })],
  tryWith: ({ host, port }) => `telnet ${host} ${port}`,
});
