import type { About } from '../../../kit/about.ts';
import { fileExamples } from '../../../kit/files/examples.ts';

export default {
  summary: 'The Network File System, version 3',
  keywords: ['network file system', 'nfsv3', 'nfs3'],
  supports: [
    'NFS 3, MOUNT 3 and a portmapper, all on one TCP port',
    'mounting any folder',
    'listing, reading and writing at any offset, truncating, renaming, deleting, folders, modes and modification times',
    'file handles that outlive connections and follow renames',
  ],
  lacks: [
    'NFS 2 and 4, UDP, locks (NLM), ACLs and Kerberos',
    'links and devices',
    'logins and owners: anyone who reaches the port may do what handlers allow, and every file belongs to root',
  ],
  notes: [
    'The server registers with no rpcbind, so a client must be told the port twice: `nfs://host/?nfsport=PORT&mountport=PORT` for libnfs, which needs two slashes before a file in the root: `nfs://host//a.txt?...`. For Linux the options are `vers=3,tcp,port=PORT,mountport=PORT,nolock`, but no kernel client has been tested.',
    'NFS has no open and no close. A read at offset 0 is one `file_read`, and the reads that follow use its answer. LOOKUP, GETATTR and SETATTR are `file_stat`. Writes gather in a draft that only their connection sees, and become one `file_write` at COMMIT or a rename. A draft that waits for no COMMIT (a file that was only made or emptied, or that has only stable writes) is kept after 2 quiet seconds or when the connection ends. A stable write that ends inside a 4 KiB page, in a file of up to 1 MiB, is kept at once. A refusal is told at the next WRITE or COMMIT.',
    'When a connection ends, a draft with writes that were not committed is dropped, and the earlier file stays whole. What a client did commit stays, so one that commits in the middle of a file, or uses stable writes, can leave a part in its place. Each COMMIT in the middle of a file costs a copy of it.',
    'Past `max_store_mb` a write gets `NFS3ERR_NOSPC`, and when nothing can answer, `NFS3ERR_IO`. Malformed arguments get `GARBAGE_ARGS`. Limits: 1 MiB a read or write, and 30 downloads and 30 uploads a connection, past which the oldest is ended. The server remembers about 200,000 handles, and the least recently used go stale.',
    'The client claims its user with AUTH_UNIX from an ordinary port, so an export needs the option `insecure`.',
  ],
  peers: { server: ['libnfs'], client: ['NFS-Ganesha'] },
  examples: fileExamples('NFS'),
} satisfies About;
