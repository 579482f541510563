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
import { parseKey } from './keys.ts';

const publicKey = z
  .string()
  .refine((text) => !(parseKey(text) instanceof Error), 'must be a public key, as in a .pub file');

export const params = {
  ...loginParams,
  authorized_keys: z
    .record(z.string(), z.array(publicKey))
    .optional()
    .describe(
      'Names and their public keys. The name * stands for all others. Without `users`, no password is accepted.',
    ),
  host_key_path: z.string().optional().describe('A private key with no passphrase. It is made if the file is missing.'),
  login_banner: z.string().max(4096).optional().describe('Shown before the login.'),
  prompt: z.string().max(256).optional().describe('Shown on a terminal. The default is like `name@server:/$ `.'),
  ...shellParams,
};

export const pushes = {
  ssh_shell_response: action({
    about: 'Print what the command prints, with no prompt.',
    fields: {
      response: z.string().default('').meta({ model: 'required' }),
      stderr: z.string().optional(),
      exit_status: z.int().min(0).max(255).optional().describe('0 unless it failed.'),
    },
  }),
  send_ssh_data: action({ about: 'Print text, with no line end.', fields: { data: z.string() }, hidden: true }),
  close_connection: closeConnection,
};
const answers = {
  ...pushes,
  run_in_shell: runInShell,
  wait_for_more: { ...waitForMore, about: 'Print nothing.', hidden: true },
};

export const events = {
  ssh_shell_command: request({
    about: 'A peer runs a command, in a shell or by itself.',
    fields: {
      command: z.string().describe('The line, trimmed. Or one command of a line that the built-in shell is running.'),
      username: z.string(),
      ...shellFields,
      first_input: hidden(z.boolean().describe("It is the session's first.")),
      empty_input: hidden(z.boolean().describe('Always false: an empty line is no event.')),
      control: hidden(z.array(z.string()).describe('Always empty: control keys are dealt with in code.')),
    },
    example: {
      command: 'some command',
      username: 'name',
      cwd: '/',
      files: [],
      first_input: true,
      empty_input: false,
      control: [],
    },
    answers,
    keys: ['command'],
  }),
  ssh_auth: {
    ...loginGate,
    always: true,
    fields: {
      username: z.string(),
      auth_type: z.enum(['password', 'publickey', 'keyboard-interactive']),
      password: z.string().optional(),
      key_fingerprint: z
        .string()
        .optional()
        .describe('As `SHA256:...`. A handler hears only of keys that the peer has proved.'),
    },
    example: { username: 'name', auth_type: 'password' as const, password: 'password' },
  },
  ssh_banner: notice({
    about: 'A peer has opened a shell.',
    fields: { username: z.string() },
    example: { username: 'name' },
    answers: {
      ssh_send_banner: action({ about: 'Greet the peer.', fields: { banner: z.string() } }),
      ...Object.fromEntries(Object.entries(pushes).map(([type, spec]) => [type, { ...spec, hidden: true }])),
    },
    opening: true,
  }),
  ssh_forward_refused: notice({
    about: 'A peer asked for forwarding, and was refused.',
    fields: {
      username: z.string(),
      kind: z.string().describe('As SSH names it, such as direct-tcpip or x11-req.'),
      target: z.string().describe('The address or path that it named, if any.'),
    },
    example: { username: 'name', kind: 'direct-tcpip', target: '127.0.0.1:4000' },
    answers: {},
    unplanned: true,
  }),
  ...fileEventsBeside(),
};

export type SshPeer = Peer<typeof events, ParamsOf<typeof params>, FileStore>;
export type SshAction = ActionOf<typeof answers> | { type: 'ssh_send_banner'; banner: string };
