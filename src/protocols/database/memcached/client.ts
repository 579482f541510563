import { z } from 'zod';
import { encodingField, showBytes, toBytes } from '../../../kit/bytes.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { HungUp, inboxReader } from '../../../kit/pipelining.ts';
import { inReplyTime } from '../../../kit/reply-time.ts';
import { clientTls, clientTlsParams } from '../../../kit/tls-params.ts';
import { action, hidden, Invalid } from '../../../kit/vocabulary.ts';
import { splitLine } from '../../../stores/keys/command-line.ts';
import { type Bytes, fromText, toText } from '../../../stores/keys/reply.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { isError, MAX_KEY_BYTES, RETRIEVAL, type Reply, readReply, STORAGE } from './codec.ts';

const fields = {
  command: z
    .string()
    .describe('Such as `get KEY` or `incr KEY 1`. To store, `set KEY VALUE` or `cas KEY VALUE UNIQUE`.'),
  exptime: z.int().optional().describe('Seconds until a stored value expires.'),
  flags: hidden(z.int().min(0).max(0xffff_ffff).optional()),
  encoding: hidden(encodingField),
};

function refuse(problem: string): never {
  throw new Invalid(['command'], problem);
}

/** The command's name, the keys that it reads, and its bytes on the wire. */
function compose(step: z.output<z.ZodObject<typeof fields>>): { name: string; keys: Bytes[]; wire: Bytes } {
  const [first = refuse('must not be empty'), ...args] =
    splitLine(fromText(step.command)) ?? refuse('has unbalanced quotes');
  const name = first.toLowerCase();
  let words = args;
  let data = '';
  if (STORAGE.test(name)) {
    const [key = '', text = '', ...rest] = args;
    if (args.length !== (name === 'cas' ? 3 : 2) || !rest.every((unique) => /^\d+$/.test(unique)))
      refuse(
        `must be "${name} KEY VALUE${name === 'cas' ? ' UNIQUE' : ''}", with quotes around a value that has spaces`,
      );
    const value =
      (step.encoding ?? 'utf8') === 'utf8' ? text : toBytes(text, step.encoding, 'command').toString('latin1');
    words = [key, ...[step.flags ?? 0, step.exptime ?? 0, value.length].map(String), ...rest];
    data = `${value}\r\n`;
  }
  if ([name, ...words].some((word) => !/^[!-~\x80-\xff]+$/.test(word) || word.length > MAX_KEY_BYTES))
    refuse(`must have keys of 1 to ${MAX_KEY_BYTES} bytes, with no spaces or control characters`);
  if (/^m[gsdaen]$/.test(name) || (!RETRIEVAL.test(name) && words.at(-1) === 'noreply'))
    refuse('must not be a meta command or have noreply');
  const keys = RETRIEVAL.test(name) ? args.slice(name[1] === 'a' ? 1 : 0) : [];
  return { name, keys, wire: `${[name, ...words].join(' ')}\r\n${data}` };
}

/** A line for each key, empty for a miss. gets adds a line with the cas value. */
function toPrinted({ items, listed, last }: Reply, keys: Bytes[]): string {
  if (last !== 'END') return toText(last);
  const found = new Map(items.map((item) => [item.key, item]));
  const values = keys.flatMap((key) => {
    const { value = '', cas } = found.get(key) ?? {};
    return [showBytes(Buffer.from(value, 'latin1')).replace(/\n$/, ''), ...(cas ? [cas] : [])];
  });
  return [...values, ...listed.map((line) => toText(line.replace(/^STAT /, '')))].join('\n');
}

export default defineClient({
  port: 11_211,
  params: { tls_enabled: z.boolean().default(false).describe('Speak TLS.'), ...clientTlsParams },
  replySecs: 30,
  events: {
    memcached_connected: connected,
    memcached_response_received: heard({
      about: 'The server replied to a command.',
      fields: {
        response: z.string().describe('The reply as it is printed.'),
        reply_type: z.enum(['values', 'stats', 'status', 'error']),
        items: hidden(
          z.array(z.object({ key: z.string(), value: z.string(), flags: z.int(), cas: z.string().optional() })),
        ),
      },
      example: { response: 'STORED', reply_type: 'status', items: [] },
      keys: ['response', 'reply_type'],
    }),
  },
  actions: {
    execute_memcached_command: action({
      about: 'Send one command, such as "get KEY", "set KEY VALUE" or "delete KEY".',
      fields,
      check: compose,
    }),
  },
  async connect(link) {
    const { target, signal, params } = link;
    const stream = new Connection(
      params.tls_enabled
        ? await (await import('../../../transport/tls.ts')).connectTls(target, clientTls(params), signal)
        : await connectTcp(target, signal),
    );
    const read = inboxReader(stream);
    let busy = false;
    void stream.untilInputEnds().then(() => {
      if (!busy) link.ended(stream.error);
    });
    void link.report('memcached_connected', { remote_addr: formatAddress(target) });
    return {
      async perform(step) {
        if (stream.closed) throw new HungUp();
        const { name, keys, wire } = compose(step);
        stream.write(Buffer.from(wire, 'latin1'));
        if (name === 'quit') return stream.close();
        const secs = params.reply_timeout_secs;
        busy = true;
        const reply = await inReplyTime(secs, signal, () => readReply(read));
        busy = false;
        const response = toPrinted(reply, keys);
        const listing = keys.length > 0 ? 'values' : 'stats';
        const reply_type = isError(reply.last) ? 'error' : reply.last === 'END' ? listing : 'status';
        const items = reply.items.map((item) => ({ ...item, key: toText(item.key), value: toText(item.value) }));
        await link.report('memcached_response_received', { response, reply_type, items }, `${response}\n`);
      },
      close: () => stream.close(),
    };
  },
});
