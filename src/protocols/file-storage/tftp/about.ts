import type { About } from '../../../kit/about.ts';
import { fileExamples } from '../../../kit/files/examples.ts';

export default {
  summary: 'Trivial file transfer over UDP, for booting and firmware',
  keywords: ['trivial file transfer', 'trivial ftp'],
  supports: [
    'reading and writing, in the modes octet and netascii',
    'the options blksize, tsize, timeout and windowsize',
    'retransmission, and block numbers that wrap to 0',
  ],
  lacks: ['listing, deleting, renaming and logins, which TFTP does not have', 'multicast and the mode mail'],
  notes: [
    'A download is one `file_read`. An upload is one `file_write`, which is asked before the last block is acknowledged, so a refusal reaches the peer and an upload that breaks off leaves the earlier file whole. The other file events never occur. An upload makes the folders that it needs, and a backslash in a name counts as a slash.',
    "Each transfer has a port of its own. A request can be forged, so it gets one reply, which counts against `max_replies_per_sec` and is repeated only if the request is. Once the peer has written to the transfer's port, the limit is lifted. With `single_port` nothing proves the peer and the limit stays, so raise it there on a network that you trust.",
    'A block is sent again after 1 s, or after the `timeout` that the peer asks for. A transfer ends after `idle_timeout_secs` with no progress, or two such timeouts if that is longer. A window is at most 64 blocks and 96 KiB, and a request 1 KiB.',
    'Past `max_store_mb` an upload gets error 3, at once if it announces its size. A malformed packet gets error 4. When nothing can answer, the error is 0 with "Service unavailable".',
    'The client takes replies only from the address that it asked. For `stat_file` it asks for tsize, and reads the file if the server does not tell.',
  ],
  peers: { server: ['tftp-hpa', 'atftp', 'curl'], client: ['tftpd-hpa'] },
  examples: fileExamples('TFTP'),
} satisfies About;
