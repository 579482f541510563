import type { AnyAuthMethod, ServerHostKeyAlgorithm, SFTPWrapper } from 'ssh2';
import { z } from 'zod';
import { asLine } from '../../../base/text.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import {
  fileActions,
  fileClientEvents,
  fileClientParams,
  performFileStep,
  type RemoteFiles,
} from '../../../kit/files/client.ts';
import { type ParamsOf, seconds } from '../../../kit/server.ts';
import { action, hidden, Invalid } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { ClientConnection, type Ran } from './client-connection.ts';
import { algorithmsOf, fingerprint, readPrivateKey, software } from './keys.ts';
import { knownHosts, pinnedTo } from './known-hosts.ts';
import { remoteFiles } from './sftp-client.ts';

const KEY_TYPES = ['ssh-ed25519', 'ecdsa-sha2-nistp256', 'ecdsa-sha2-nistp384', 'ecdsa-sha2-nistp521', 'ssh-rsa'];

const params = {
  username: z.string().min(1).default('user'),
  password: z.string().optional(),
  private_key_path: z.string().optional().describe('No other key, and no agent, is ever tried.'),
  private_key_passphrase: z.string().optional(),
  auth_method: z.enum(['password', 'publickey', 'keyboard-interactive']).optional().describe('Try only this one.'),
  host_key_sha256: z
    .string()
    .regex(/^(SHA256:)?[A-Za-z\d+/]{43}=?$/, 'must be a fingerprint, as ssh-keygen -l prints it')
    .optional()
    .describe("The fingerprint that the server's key must have."),
  known_hosts_path: z.string().optional().describe("A known_hosts file that must hold the server's key."),
  handshake_timeout_secs: seconds.default(60).describe('How long the key exchange and the login may take.'),
  ...fileClientParams,
};

async function loginMethods(given: ParamsOf<typeof params>): Promise<AnyAuthMethod[]> {
  const { username, password = '', private_key_path: path, auth_method } = given;
  const key = path === undefined ? undefined : await readPrivateKey(path, given.private_key_passphrase);
  const byPassword: AnyAuthMethod[] = [
    { type: 'password', username, password },
    {
      type: 'keyboard-interactive',
      username,
      prompt: (_name, _text, _language, prompts, finish) => finish(prompts.map(() => password)),
    },
  ];
  const methods: AnyAuthMethod[] = [
    ...(key ? [{ type: 'publickey', username, key } as const] : []),
    ...(key && given.password === undefined ? [] : byPassword),
  ];
  return methods.filter(({ type }) => type === (auth_method ?? type));
}

function printed({ output, stderr, exit_code }: Ran): string {
  const ending = exit_code === 0 ? '' : exit_code === undefined ? '(no exit status)' : `(exit status ${exit_code})`;
  return [output, stderr, ending].map(asLine).join('');
}

export default defineClient({
  port: 22,
  params,
  checkParams({ auth_method, private_key_path }) {
    if (auth_method === 'publickey' && !private_key_path) throw new Invalid(['auth_method'], 'needs private_key_path');
  },
  replySecs: 120,
  events: {
    ssh_connected: heard({
      about: 'The client has logged in.',
      fields: {
        remote_addr: z.string(),
        username: z.string(),
        host_key_sha256: hidden(z.string()),
        host_key_verified: hidden(z.boolean().describe('False for a host that is met for the first time.')),
      },
      example: {
        remote_addr: '127.0.0.1:22',
        username: 'name',
        host_key_sha256: 'SHA256:...',
        host_key_verified: true,
      },
      opening: true,
    }),
    ssh_output_received: heard({
      about: 'A command has ended.',
      fields: {
        command: z.string(),
        output: z.string(),
        stderr: z.string(),
        exit_code: z.int().optional().describe('Absent when a signal ended it.'),
      },
      example: { command: 'some command', output: 'some text\n', stderr: '', exit_code: 0 },
    }),
    ...fileClientEvents,
  },
  actions: {
    execute_command: action({
      about: 'Run a command.',
      fields: {
        command: z.string().min(1).max(32_000),
        input: hidden(z.string().optional().describe('Its standard input.')),
      },
    }),
    ...fileActions,
  },
  legacy: {
    sftp_stat: ({ follow_symlinks: _, ...fields }) => ({ ...fields, type: 'stat_file' }),
    sftp_list_directory: (fields) => ({ ...fields, type: 'list_files' }),
    sftp_read_file: (fields) => ({ ...fields, type: 'read_file' }),
  },
  async connect(link) {
    const {
      username,
      host_key_sha256: pin,
      known_hosts_path,
      handshake_timeout_secs,
      reply_timeout_secs,
    } = link.params;
    const check = pin ? pinnedTo(pin) : await knownHosts(link.target, known_hosts_path);
    const authHandler = await loginMethods(link.params);
    const connection = new ClientConnection(await connectTcp(link.target, link.signal), handshake_timeout_secs);
    const types = new Set([...KEY_TYPES.filter((type) => check.types.includes(type)), ...KEY_TYPES]);
    let key: Buffer = Buffer.alloc(0);
    link.signal.addEventListener('abort', () => connection.close());
    try {
      link.signal.throwIfAborted();
      await connection.logIn({
        username,
        authHandler,
        ident: software(),
        algorithms: { serverHostKey: [...types].flatMap(algorithmsOf) as ServerHostKeyAlgorithm[], compress: ['none'] },
        hostVerifier(offered: Buffer) {
          const objection =
            key.length > 0 && !key.equals(offered) ? 'its host key has changed' : check.objection(offered);
          if (objection) connection.fail(new Error(objection));
          key = Buffer.from(offered);
          return !objection;
        },
      });
      const notice = await check.keep(key);
      if (notice) link.warn(notice);
      const opened = { remote_addr: formatAddress(link.target), username };
      void link.report('ssh_connected', { ...opened, host_key_sha256: fingerprint(key), host_key_verified: !notice });
    } catch (error) {
      connection.close();
      throw error;
    }
    connection.patienceSecs = reply_timeout_secs;
    connection.onEnd = link.ended;
    let remote: RemoteFiles | undefined;
    return {
      async perform(step) {
        if (step.type === 'execute_command') {
          const ran = await connection.run(step.command, step.input ?? '');
          return link.report('ssh_output_received', { command: step.command, ...ran }, printed(ran));
        }
        if (!remote) {
          const sftp = await connection.wait<SFTPWrapper>((done) => connection.client.sftp(done));
          remote = remoteFiles(
            sftp.on('error', (error: Error) => connection.fail(error)),
            connection.wait,
          );
        }
        return performFileStep(link, remote, step);
      },
      close: () => connection.close(),
    };
  },
});
