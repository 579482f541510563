import { z } from 'zod';
import { tagged } from '../../../base/stealth.ts';
import { loginGate, loginParams } from '../../../kit/login.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import {
  type ActionOf,
  action,
  closeConnection,
  hidden,
  notice,
  request,
  waitForMore,
} from '../../../kit/vocabulary.ts';
import type { Connection } from '../../../transport/connection.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { StreamReader } from '../../../wire/stream-reader.ts';
import { Telnet, toTerminal } from './codec.ts';
import { sendDataAs } from './legacy.ts';

const LINE = { maxBytes: 8192 };
const LOGIN_TRIES = 3;

const params = {
  prompt: z.string().optional().describe('Shown before each line is read.'),
  ...loginParams,
};
const pushes = {
  send_telnet_line: action({ about: "Print the server's output, and a line end.", fields: { line: z.string() } }),
  send_telnet_prompt: action({
    about: 'Send a prompt, with no line end.',
    fields: {
      prompt: z.string().default('> ').meta({ model: 'required' }),
      secret: hidden(z.boolean().optional().describe('Hide what is typed next.')),
    },
  }),
  send_telnet_message: action({ about: 'Send text, with no line end.', fields: { message: z.string() }, hidden: true }),
  close_connection: closeConnection,
};
const answers = { ...pushes, wait_for_more: { ...waitForMore, about: 'Send nothing.', hidden: true } };
const events = {
  telnet_connection_opened: notice({
    about: 'A peer connected. Input waits until this is settled.',
    fields: {},
    example: {},
    answers,
    opening: true,
    asksModel: true,
  }),
  telnet_login: {
    ...loginGate,
    about: 'A peer tries to log in. It is asked to only with `users` or a handler for this event.',
  },
  telnet_message_received: request({
    about: 'A peer typed a line.',
    fields: { message: z.string().describe('The line, trimmed.') },
    example: { message: 'some text' },
    answers,
    keys: ['message'],
  }),
};

type TelnetPeer = Peer<typeof events, ParamsOf<typeof params>>;

class Terminal {
  #stream: Connection;
  #telnet: Telnet;
  #input: StreamReader;
  #midLine = false;

  constructor(stream: Connection) {
    this.#stream = stream;
    this.#telnet = new Telnet((bytes) => stream.write(bytes));
    this.#input = new StreamReader(async () => {
      const chunk = await stream.read();
      return chunk && this.#telnet.decode(chunk);
    });
  }

  say(text: string, secret = false): void {
    if (secret) this.#telnet.hideInput(true);
    this.#stream.write(toTerminal(text));
    if (text) this.#midLine = !text.endsWith('\n');
  }

  /** Our own words, on a line of their own. */
  notify(text: string): void {
    this.say(`${this.#midLine ? '\n' : ''}${tagged(text)}\n`);
  }

  async readLine(): Promise<string | undefined> {
    const line = await this.#input.readLine(LINE).catch((error: unknown) => {
      if (error instanceof OverLimit) this.notify('line too long');
      throw error;
    });
    // The peer's Enter was hidden with the rest.
    if (this.#telnet.hiding) this.say('\n');
    this.#telnet.hideInput(false);
    return this.#stream.closed ? undefined : line;
  }

  perform = (step: ActionOf<typeof answers>): void => {
    if (step.type === 'send_telnet_line') this.say(step.line.endsWith('\n') ? step.line : `${step.line}\n`);
    if (step.type === 'send_telnet_message') this.say(step.message);
    if (step.type === 'send_telnet_prompt') this.say(step.prompt, step.secret);
    if (step.type === 'close_connection') this.#stream.close();
  };
}

async function logIn(peer: TelnetPeer, terminal: Terminal): Promise<boolean> {
  for (let tries = 0; tries < LOGIN_TRIES; tries++) {
    terminal.say('login: ');
    const username = (await terminal.readLine())?.trim();
    if (username === undefined) break;
    terminal.say('Password: ', true);
    const password = await terminal.readLine();
    if (password === undefined) break;
    const answer = await peer.ask('telnet_login', { username, password });
    if (answer.ok && answer.actions[0]?.type === 'accept_login') return true;
    terminal.say('Login incorrect\n');
  }
  return false;
}

async function serve(peer: TelnetPeer, stream: Connection): Promise<void> {
  const terminal = new Terminal(stream);
  const greeting = await peer.ask('telnet_connection_opened', {});
  if (greeting.ok) greeting.actions.forEach(terminal.perform);
  if (peer.params.send_first && !greeting.ok) terminal.notify(greeting.reason);
  if (peer.params.send_first && greeting.ok && !greeting.actions.some(({ type }) => type.startsWith('send_')))
    peer.warn('send_first is set, and nothing gave a greeting');
  if ((peer.params.users || peer.isHandled('telnet_login')) && !(await logIn(peer, terminal))) return;
  // Only now, so that a broadcast does not reach a peer that has not logged in.
  peer.onPush(terminal.perform);
  for (;;) {
    terminal.say(peer.params.prompt ?? '');
    const line = await terminal.readLine();
    if (line === undefined) return;
    const answer = await peer.ask('telnet_message_received', { message: line.trim() });
    if (answer.ok) answer.actions.forEach(terminal.perform);
    else terminal.notify(answer.reason);
  }
}

export default defineServer({
  port: 23,
  params,
  events,
  pushes,
  legacy: { send_data: sendDataAs('send_telnet_message', 'message') },
  listeners: [overTcp(serve, { busy: tagged('too many connections\r\n') })],
  tryWith: ({ host, port }) => `telnet ${host} ${port}`,
});
