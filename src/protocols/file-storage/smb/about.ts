import type { About } from '../../../kit/about.ts';
import { fileExamples } from '../../../kit/files/examples.ts';

export default {
  summary: 'Windows file sharing, as SMB 2',
  keywords: ['samba', 'cifs', 'smb2', 'windows share', 'windows file share'],
  supports: [
    'dialects 2.0.2 and 2.1, also after an opening in SMB 1',
    'NTLMv2 logins, bare or in SPNEGO, guests, and signing',
    'listing with wildcards, reading and writing at any offset, renaming, deleting, folders and modification times',
    'compound requests',
    'the list of shares, for `smbclient -L`',
  ],
  lacks: [
    'SMB 1, SMB 3 and so encryption, Kerberos, NTLMv1 and NetBIOS',
    'locks, share modes, leases, change notification, ACLs, streams and server-side copies',
    'names that ignore case: only wildcards do',
  ],
  notes: [
    'NTLM sends a proof and never the password, so `password` is empty in `smb_login` and only `users` can check one. Whoever is let in without such a check is a guest, who has no key and cannot sign. Others get signed responses to signed requests, and `require_signing` makes that the only way in.',
    'A download is one `file_read`. What is written through one handle is one `file_write` when that handle closes, so a handler refuses an upload in the response to CLOSE. Until then others see the earlier file, which stays whole if the connection breaks or a write fails. FLUSH keeps nothing.',
    'Past `max_store_mb` a write gets `NT_STATUS_DISK_FULL`. When nothing can answer, the status is `NT_STATUS_UNEXPECTED_IO_ERROR`. A malformed request gets `NT_STATUS_INVALID_PARAMETER`, and a malformed header ends the connection. smbclient waits 20 s for a response, so give it `-t` when a model answers.',
    'Limits: 1 MiB a read or write, 12 requests a compound, 8 sessions and 10 failed logins a connection, 16 trees and 64 files being read or written a session, and 128 handles a tree.',
    'The client signs whenever the server has not made it a guest. A refused login or share fails it, and a refused step is printed.',
  ],
  peers: { server: ['smbclient', 'smbprotocol', 'rclone'], client: ['Samba'] },
  examples: fileExamples('SMB').map((example) => ({
    ...example,
    server: { ...example.server, startup_params: { users: { '*': null } } },
  })),
} satisfies About;
