// What runs in a session channel: a shell, one command, scp or SFTP.
import { asLine } from '../../../base/text.ts';
import type { Console } from '../../../kit/shell/console.ts';
import { type Asked, type Reply, ShellSession } from '../../../kit/shell/session.ts';
import { patiently, provideHome, sessionFiles } from '../../../kit/shell/session-files.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import type { Channel } from './channel.ts';
import { runScp, scpLine } from './scp.ts';
import { SftpServer } from './sftp-server.ts';
import type { Transport } from './transport.ts';
import type { SshAction, SshPeer } from './vocabulary.ts';

function toReply(action: SshAction): Reply {
  if (action.type === 'ssh_shell_response')
    return { stdout: asLine(action.response), stderr: asLine(action.stderr ?? ''), status: action.exit_status };
  if (action.type === 'ssh_send_banner') return { stdout: asLine(action.banner) };
  if (action.type === 'send_ssh_data') return { stdout: action.data };
  return { runs: action.type === 'run_in_shell', closes: action.type === 'close_connection' };
}

export class Programs {
  #peer: SshPeer;
  #stream: Connection;
  #transport: Transport;
  /** Of the shells that are open. A command's output is left alone by broadcasts. */
  #consoles = new Set<Console>();

  constructor(peer: SshPeer, stream: Connection, transport: Transport) {
    this.#peer = peer;
    this.#stream = stream;
    this.#transport = transport;
    peer.onPush<SshAction>((action) => this.#announce(toReply(action), this.#consoles));
  }

  /** It begins after the request's reply has been sent. */
  start(channel: Channel, username: string, type: string, command: string): void {
    const run = async (): Promise<number> => {
      provideHome(this.#peer.store, this.#peer.params.home);
      if (type === 'subsystem') {
        const files = sessionFiles(this.#peer, this.#stream, username, channel.signal);
        return new SftpServer(channel, files, this.#peer.params.home).serve();
      }
      const session = this.#session(channel, username);
      const scp = type === 'exec' && scpLine(command);
      const status = await (type === 'shell'
        ? this.#interact(session, channel, username)
        : scp
          ? session.runOwn(scp, runScp)
          : session.run(command));
      channel.isLast = session.closes;
      if (session.closes) this.#transport.closeSoon();
      return status;
    };
    Promise.resolve()
      .then(run)
      .catch((error: unknown) => this.#failed(channel, error))
      .then((status) => channel.finish(status))
      .catch((error: unknown) => this.#transport.fail(error));
  }

  #failed(channel: Channel, error: unknown): number {
    if (error instanceof PeerFault) this.#peer.warn(error.message);
    else if (!channel.signal.aborted) this.#transport.fail(error);
    return 1;
  }

  #announce({ stdout = '', stderr = '', closes }: Reply, consoles: Iterable<Console>): void {
    if (stdout || stderr) for (const console of consoles) console.announce(stdout + stderr);
    // After what is already on its way to the channels.
    if (closes) setImmediate(() => this.#transport.close());
  }

  #session(channel: Channel, username: string): ShellSession<SshAction> {
    const peer = this.#peer;
    let isFirst = true;
    const fields = (asked: Asked) => ({ ...asked, first_input: isFirst, empty_input: false, control: [] });
    const session = new ShellSession<SshAction>(
      {
        peer,
        stream: this.#stream,
        identity: { username, hostname: peer.params.hostname, home: peer.params.home },
        signal: channel.signal,
        ask(asked, options) {
          const event = fields(asked);
          isFirst = false;
          return peer.ask('ssh_shell_command', event, options);
        },
        isHandled: (asked) => peer.foresee('ssh_shell_command', fields(asked)) !== undefined,
        toReply,
      },
      channel,
      (error) => this.#failed(channel, error),
    );
    channel.onSignal = () => session.interrupt();
    return session;
  }

  async #interact(session: ShellSession<SshAction>, channel: Channel, username: string): Promise<number> {
    const { console } = session;
    this.#consoles.add(console);
    try {
      const greeting = await patiently(
        this.#stream,
        this.#peer.ask('ssh_banner', { username }, { signal: channel.signal }),
      );
      for (const action of greeting.ok ? greeting.actions : []) this.#announce(toReply(action), [console]);
      return await session.interact(this.#peer.params.prompt);
    } finally {
      this.#consoles.delete(console);
    }
  }
}
