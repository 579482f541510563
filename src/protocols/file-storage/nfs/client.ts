import { z } from 'zod';
import { messageOf } from '../../../base/errors.ts';
import { connected, defineClient } from '../../../kit/client.ts';
import { fileActions, fileClientEvents, fileClientParams, performFileStep } from '../../../kit/files/client.ts';
import { Lockstep } from '../../../kit/lockstep.ts';
import { formatAddress } from '../../../transport/address.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { type Call, caller } from './caller.ts';
import { Mounted } from './mounted.ts';
import { MOUNT, MOUNT_3, NFS, PORTMAP, TCP } from './procedures.ts';
import { NotServed } from './rpc.ts';

const PORTMAPPER_PORT = 111;
const NOBODY = 65_534;
const id = z.int().min(0).max(0xffff_ffff).optional();

export default defineClient({
  port: 2049,
  replySecs: 30,
  params: {
    export: z.string().max(1024).optional().describe('What to mount. Without it, the path in nfs://host/PATH, or /.'),
    mount_port: z
      .int()
      .min(1)
      .max(65_535)
      .optional()
      .describe("Without it, MOUNT is tried on NFS's own port, and then where the host's portmapper says."),
    uid: id.describe("The user id to claim. Without it, this process's."),
    gid: id,
    ...fileClientParams,
  },
  events: { nfs_connected: connected, ...fileClientEvents },
  actions: fileActions,
  async connect(link) {
    const { target, params } = link;
    const user = { uid: params.uid ?? process.getuid?.() ?? NOBODY, gid: params.gid ?? process.getgid?.() ?? NOBODY };
    const path = params.export ?? (target.path.replace(/\?.*/, '') || '/');
    const dial = async (port: number): Promise<Lockstep> =>
      new Lockstep(link, await connectTcp({ ...target, port }, link.signal));

    async function callAt<T>(port: number, work: (call: Call) => Promise<T>): Promise<T> {
      const other = await dial(port);
      return work(caller(other, user)).finally(() => other.close());
    }

    async function mount(call: Call): Promise<{ handle: Buffer }> {
      const mountAt = (port: number): Promise<{ handle: Buffer }> => callAt(port, (other) => other(MOUNT.MNT, path));
      if (params.mount_port) return mountAt(params.mount_port);
      try {
        return await call(MOUNT.MNT, path);
      } catch (error) {
        if (!(error instanceof NotServed && error.outcome === 'PROG_UNAVAIL')) throw error;
      }
      const port = await callAt(PORTMAPPER_PORT, (other) =>
        other(PORTMAP.GETPORT, { ...MOUNT_3, protocol: TCP, port: 0 }),
      );
      if (port === 0 || port > 65_535) throw new Error('the portmapper knows no MOUNT version 3. Give mount_port');
      return mountAt(port);
    }

    const line = await dial(target.port);
    const call = caller(line, user);
    const remote = await line.opening(async () => {
      const { handle } = await mount(call).catch((error: unknown) => {
        throw new Error(`cannot mount ${path}: ${messageOf(error)}`);
      });
      return new Mounted(call, handle, await call(NFS.FSINFO, { handle }));
    });
    void link.report('nfs_connected', { remote_addr: formatAddress(target) });
    return line.dialogue((step) => performFileStep(link, remote, step));
  },
});
