import { asLine } from '../../../base/text.ts';
import { type Asked, type Reply, ShellSession } from '../../../kit/shell/session.ts';
import { provideHome } from '../../../kit/shell/session-files.ts';
import type { Connection } from '../../../transport/connection.ts';
import type { Terminal } from './terminal.ts';
import type { TelnetAction, TelnetPeer } from './vocabulary.ts';

/** The shell has its own prompt, so one that is sent is dropped. */
function toReply(action: TelnetAction): Reply {
  if (action.type === 'send_telnet_line') return { stdout: asLine(action.line) };
  if (action.type === 'send_telnet_message') return { stdout: action.message };
  return { runs: action.type === 'run_in_shell', closes: action.type === 'close_connection' };
}

export async function serveShell(
  peer: TelnetPeer,
  stream: Connection,
  terminal: Terminal,
  username: string,
): Promise<void> {
  const { hostname, home, prompt } = peer.params;
  const fields = ({ command, ...rest }: Asked) => ({ message: command, ...rest });
  provideHome(peer.store, home);
  await new Promise((resolve, reject) => {
    const session = new ShellSession<TelnetAction>(
      {
        peer,
        stream,
        identity: { username, hostname, home },
        signal: peer.signal,
        ask: (asked, options) => peer.ask('telnet_message_received', fields(asked), options),
        isHandled: (asked) => peer.foresee('telnet_message_received', fields(asked)) !== undefined,
        toReply,
      },
      terminal.characterMode(),
      reject,
    );
    peer.onPush<TelnetAction>((action) => {
      const { stdout, closes } = toReply(action);
      if (stdout) session.console.announce(stdout);
      if (closes) stream.close();
    });
    session.interact(prompt).then(resolve, reject);
  });
}
