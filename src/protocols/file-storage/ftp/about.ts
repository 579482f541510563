import { type About, rule } from '../../../kit/about.ts';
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
    "It serves the [file store](../services/files.md). PORT and EPRT go only to the peer's own address, on a port above 1023, and a passive port admits only that address. Behind `proxy_protocol` there is no active mode. Three wrong passwords end the connection.",
    'In FTP a file ends where its data connection does. An upload is dropped if that connection is reset, or if the control connection ends or says ABOR first. A client that closes only the data connection has uploaded a shorter file.',
    'Faults act on the control connection.',
  ],
  peers: { server: ['curl', 'lftp', 'ftplib'], client: ['pyftpdlib'] },
  examples: [
    {
      server: {
        sentence: 'FTP server that refuses new folders, and has /beta.txt with "second text"',
        event_handlers: [
          rule('file_make_folder', undefined, { type: 'file_error', error: 'denied' }),
          rule('file_read', { path: '/beta.txt' }, { type: 'send_file', content: 'second text' }),
        ],
      },
      client: {
        sentence: 'make the folder /gamma, then download /beta.txt',
        steps: [
          { type: 'make_folder', path: '/gamma' },
          { type: 'read_file', path: '/beta.txt' },
        ],
      },
      prints: 'Permission denied\nsecond text\n',
    },
    ...fileExamples('FTP').map((example) => ({
      ...example,
      server: { ...example.server, startup_params: { users: { '*': null } } },
    })),
  ],
} satisfies About;
