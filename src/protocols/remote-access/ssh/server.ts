import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { defineServer, type Listener } from '../../../kit/server.ts';
import { filesKind } from '../../../stores/tree/store.ts';
import { SshConnection } from './connection.ts';
import { hostKey } from './keys.ts';
import { events, params, pushes, type SshPeer } from './vocabulary.ts';

const listen: Listener = async (address, host) => {
  const key = await hostKey(host.params.host_key_path as string | undefined);
  const serve = overTcp((peer: SshPeer, stream) => new SshConnection(peer, stream, key).serve(), {
    // Lines may come before the version (RFC 4253 section 4.2).
    busy: 'Too many connections\r\n',
  });
  return serve(address, host);
};

export default defineServer({
  port: 22,
  params,
  timeouts: [60, 600],
  events,
  pushes,
  store: filesKind,
  legacy: { ssh_auth_decision: ({ allowed }) => ({ type: allowed === true ? 'accept_login' : 'refuse_login' }) },
  retired: {
    sftp_operation:
      'SFTP raises file_read, file_list, file_stat, file_write, file_remove, file_rename and file_make_folder.',
  },
  listeners: [listen],
  tryWith({ host, port }, { users, authorized_keys }) {
    const name = Object.keys({ ...users, ...authorized_keys }).find((one) => one !== '*') ?? 'user';
    return `ssh -p ${port} -l ${shellWord(name)} ${host}`;
  },
});
