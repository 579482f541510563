import type { About } from '../../../kit/about.ts';
import { fileExamples } from '../../../kit/files/examples.ts';

export default {
  summary: 'Files over FTP and FTPS',
  keywords: ['file transfer protocol'],
  aliases: { ftps: { tls_enabled: true } },
  supports: [
    'EPSV, PASV, EPRT and PORT',
    'LIST, NLST, MLSD and MLST',
    'REST and APPE',
    'MFMT and SITE CHMOD',
    'explicit and implicit TLS',
  ],
  lacks: ['line-end conversion: TYPE A sends the bytes as they are', 'STOU', 'MODE Z', 'active mode in the client'],
  notes: [
    "It serves the [file store](../files.md). PORT and EPRT go only to the peer's own address, on a port above 1023, and a passive port admits only that address. Behind `proxy_protocol` there is no active mode. Three wrong passwords end the connection.",
    'In FTP a file ends where its data connection does. An upload is dropped if that connection is reset, or if the control connection ends or says ABOR first. A client that closes only the data connection has uploaded a shorter file.',
    'Faults act on the control connection.',
  ],
  peers: { server: ['curl', 'lftp', 'ftplib'], client: ['pyftpdlib', 'busybox ftpd'] },
  examples: fileExamples('FTP'),
} satisfies About;
