import { z } from 'zod';
import { loginGate, loginParams } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { fileEventsBeside, runInShell, shellFields, shellParams } from '../../../kit/shell/vocabulary.ts';
import {
  type ActionOf,
  action,
  closeConnection,
  hidden,
  notice,
  request,
  waitForMore,
} from '../../../kit/vocabulary.ts';
import type { FileStore } from '../../../stores/tree/store.ts';

export const params = {
  prompt: z.string().optional().describe('Shown before each line is read.'),
  ...loginParams,
  shell: z.boolean().optional().describe('Give each peer a shell over the file store, as ssh does.'),
  ...shellParams,
};
export const pushes = {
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
export const events = {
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
    fields: {
      message: z.string().describe('The line, trimmed.'),
      username: hidden(z.string().optional().describe('This field and the next three come only with `shell`.')),
      cwd: hidden(shellFields.cwd.optional()),
      files: hidden(shellFields.files.optional()),
      input: hidden(shellFields.input),
    },
    example: { message: 'some text' },
    // The shell's fields are hidden from the planner, and the model that answers needs them.
    brief: (event) => event,
    meaning: ({ message, cwd, input }) => (cwd === undefined ? { message } : { message, cwd, input }),
    answers: { ...answers, run_in_shell: runInShell },
    keys: ['message'],
  }),
  ...fileEventsBeside({ unplanned: true }),
};

export type TelnetPeer = Peer<typeof events, ParamsOf<typeof params>, FileStore>;
export type TelnetAction = ActionOf<typeof answers> | { type: 'run_in_shell' };
