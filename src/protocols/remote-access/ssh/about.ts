import { type About, rule, script } from '../../../kit/about.ts';

const COMMAND = 'ssh_shell_command';
const RESPONSE = 'ssh_shell_response';
const run = (...commands: string[]) => commands.map((command) => ({ type: 'execute_command', command }));

export default {
  summary: 'Remote commands, a shell, SFTP and scp',
  keywords: ['secure shell', 'sshd', 'openssh'],
  aliases: { sftp: {}, scp: {} },
  encrypts: true,
  supports: [
    'password, public-key and keyboard-interactive logins',
    'commands with standard input, output, errors and an exit status',
    'a [shell](../services/shell.md) over the file store, with line editing on a terminal',
    'SFTP version 3, and scp in its SFTP and original modes',
    'a client for commands and SFTP, which checks host keys',
  ],
  lacks: [
    'forwarding of ports, agents and X11, which is refused and logged',
    'certificates, compression, and the ChaCha20 and post-quantum algorithms',
    'links and owners in SFTP',
    'a terminal in the client',
  ],
  notes: [
    'The host key is made once, beside the local CA, unless `host_key_path` names one. A connection has 300 s and six wrong passwords to log in, and then up to ten sessions at once. A name whose password in `users` is null is let in with any key too, unless `authorized_keys` lists its keys.',
    'SFTP, scp and the shell raise the file events, which `*` does not match. An upload replaces the earlier file when it is closed, and never after a failed write. A broadcast reaches open shells, and leaves commands and transfers alone.',
    'With neither `host_key_sha256` nor `known_hosts_path`, the client keeps the first key that it sees for each host in `known_hosts` beside the local CA, and refuses any other. A command that fails is a result, and does not fail the client.',
  ],
  peers: { server: ['OpenSSH', 'paramiko', 'curl', 'rclone'], client: ['OpenSSH sshd', 'rclone serve sftp'] },
  examples: [
    {
      server: {
        sentence: 'SSH server: the command alpha prints "first text". The command beta fails with "second text"',
        event_handlers: [
          rule(COMMAND, { command: 'alpha' }, { type: RESPONSE, response: 'first text' }),
          rule(COMMAND, { command: 'beta' }, { type: RESPONSE, response: '', stderr: 'second text', exit_status: 1 }),
        ],
      },
      client: { sentence: 'run alpha and then beta', steps: run('alpha', 'beta') },
      prints: 'first text\nsecond text\n(exit status 1)\n',
    },
    {
      server: {
        sentence: 'SSH server that plays the computer of a lighthouse',
        startup_params: { users: { '*': null } },
      },
      client: { sentence: 'run alpha', steps: run('alpha') },
    },
    {
      server: {
        sentence: 'SSH for the user gamma with the password delta. The command epsilon gives the current year',
        startup_params: { users: { gamma: 'delta' } },
        event_handlers: [
          script(
            COMMAND,
            { command: 'epsilon' },
            "function handle(type, event) { return [{type: 'ssh_shell_response', response: 'Year ' + new Date().getFullYear()}]; }",
          ),
        ],
      },
      client: {
        sentence: 'log in as gamma with the password delta, and run epsilon',
        startup_params: { username: 'gamma', password: 'delta' },
        steps: run('epsilon'),
      },
      prints: 'Year 2',
    },
    {
      server: {
        sentence: 'SFTP server where /alpha.txt holds "first text"',
        event_handlers: [rule('file_read', { path: '/alpha.txt' }, { type: 'send_file', content: 'first text' })],
      },
      client: { sentence: 'read /alpha.txt', steps: [{ type: 'read_file', path: '/alpha.txt' }] },
      prints: 'first text\n',
    },
  ],
} satisfies About;
