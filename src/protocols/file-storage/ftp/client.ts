import { z } from 'zod';
import { clip } from '../../../base/text.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import {
  fileActions,
  fileClientEvents,
  fileClientParams,
  MAX_LISTED,
  performFileStep,
  type RemoteEntry,
  type RemoteFiles,
} from '../../../kit/files/client.ts';
import { clientTls, clientTlsParams } from '../../../kit/tls-params.ts';
import { action, Invalid } from '../../../kit/vocabulary.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { formatAddress } from '../../../transport/address.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { Control, refusalOf } from './control.ts';
import { parseFacts, parseLong, parseTime } from './listing.ts';

const oneLine = z.string().regex(/^\P{Cc}*$/u, 'must be one line');

function remoteFiles(control: Control, hasFacts: boolean): RemoteFiles {
  return {
    async list(path) {
      const data = await control.open(`${hasFacts ? 'MLSD' : 'LIST'} ${path}`);
      const next = (): Promise<string | undefined> => control.timed(data.readLine({ maxBytes: 8192 }));
      const entries: RemoteEntry[] = [];
      for (let line = await next(), count = 0; line !== undefined; line = await next()) {
        if (++count > MAX_LISTED) throw new OverLimit(`a listing is over ${MAX_LISTED} lines`);
        const entry = (hasFacts ? parseFacts : parseLong)(line);
        if (entry) entries.push(entry);
      }
      data.close();
      await control.finish(data);
      return entries;
    },
    async stat(path) {
      const name = path.replace(/.*\/(?=.)/, '');
      if (hasFacts)
        return {
          isFolder: true,
          size: 0,
          ...parseFacts((await control.must(`MLST ${path}`)).text.split('\n')[1]?.slice(1) ?? ''),
          name,
        };
      const size = Number((await control.must(`SIZE ${path}`)).text.slice(4));
      return { name, isFolder: false, size, modifiedMs: parseTime((await control.send(`MDTM ${path}`)).text.slice(4)) };
    },
    async *read(path) {
      const data = await control.open(`RETR ${path}`);
      for (let chunk = await control.timed(data.read()); chunk; chunk = await control.timed(data.read())) yield chunk;
      data.close();
      await control.finish(data);
    },
    async write(path, source) {
      const data = await control.open(`STOR ${path}`);
      for await (const chunk of source.chunks()) {
        if (data.closed) break;
        await control.timed(data.send([chunk]));
      }
      data.close();
      await control.finish(data);
    },
    async remove(path) {
      const reply = await control.send(`DELE ${path}`);
      const second = reply.code === 550 ? await control.send(`RMD ${path}`) : reply;
      if (second.code >= 400) throw refusalOf(refusalOf(second).problem === 'not_empty' ? second : reply);
    },
    async rename(from, to) {
      await control.must(`RNFR ${from}`);
      await control.must(`RNTO ${to}`);
    },
    async makeFolder(path) {
      await control.must(`MKD ${path}`);
    },
  };
}

export default defineClient({
  port: ({ implicit_tls }) => (implicit_tls ? 990 : 21),
  replySecs: 120,
  params: {
    username: oneLine.default('anonymous').describe('Who to log in as.'),
    password: oneLine.optional(),
    tls_enabled: z.boolean().optional().describe('Insist on TLS, by AUTH TLS, for commands and data.'),
    implicit_tls: z.boolean().optional().describe('TLS from the first byte. An ftps:// address implies it.'),
    ...clientTlsParams,
    ...fileClientParams,
  },
  events: {
    ftp_connected: connected,
    ...fileClientEvents,
    ftp_response: heard({
      about: 'The server answered send_ftp_command.',
      fields: { response: z.string(), response_code: z.int() },
      example: { response: '200 OK', response_code: 200 },
    }),
  },
  actions: {
    ...fileActions,
    send_ftp_command: action({
      about: 'Send a command that needs no data connection, such as CWD.',
      fields: { command: oneLine },
      check({ command }) {
        if (/^(?:RETR|STO[RU]|APPE|LIST|NLST|MLSD|PORT|EPRT)\b/i.test(command))
          throw new Invalid(['command'], 'needs a data connection. Use read_file, write_file or list_files');
      },
      hidden: true,
    }),
  },
  async connect(link) {
    const { params, target, signal } = link;
    const control = new Control(await connectTcp(target, signal), target, signal, params.reply_timeout_secs * 1000);
    const abandon = (): void => control.close(new Error('it was closed'));
    const startTls = async (): Promise<void> =>
      control.startTls(
        await (await import('../../../transport/tls.ts')).clientTlsOptions(target.host, clientTls(params)),
      );
    const isImplicit = params.implicit_tls ?? target.scheme === 'ftps';
    signal.addEventListener('abort', abandon);
    try {
      if (isImplicit) await startTls();
      const greeting = await control.reply();
      if (greeting.code !== 220) throw new Error(`the server said ${clip(greeting.text, 200)}`);
      if (params.tls_enabled && !isImplicit) await control.must('AUTH TLS').then(startTls);
      if ((await control.must(`USER ${params.username}`)).code !== 230)
        await control.must(`PASS ${params.password ?? 'anonymous@'}`);
      if (params.tls_enabled || isImplicit) for (const line of ['PBSZ 0', 'PROT P']) await control.must(line);
      const { text: features } = await control.send('FEAT');
      if (/^ UTF8/im.test(features)) await control.send('OPTS UTF8 ON');
      await control.must('TYPE I');
      const remote = remoteFiles(control, /^ MLST/im.test(features));
      void link.report('ftp_connected', { remote_addr: formatAddress(target) });
      return {
        async perform(step) {
          if (step.type !== 'send_ftp_command') return performFileStep(link, remote, step);
          const { code, text } = await control.send(step.command);
          await link.report('ftp_response', { response: text, response_code: code }, `${text}\n`);
        },
        close: () => control.close(),
      };
    } catch (error) {
      abandon();
      throw error instanceof FileError ? new Error(`the server said ${error.message}`) : error;
    } finally {
      signal.removeEventListener('abort', abandon);
    }
  },
});
