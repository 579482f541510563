import { z } from 'zod';
import { unlessAborted, withTimeout } from '../../../base/maybe-async.ts';
import { asLine } from '../../../base/text.ts';
import { encodingField, toBytes } from '../../../kit/bytes.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { Channel, grpcClientParams } from '../../../kit/grpc/channel.ts';
import { GrpcError, STATUSES } from '../../../kit/grpc/wire.ts';
import { asText, textOrJson } from '../../../kit/text-or-json.ts';
import { type ActionOf, action, hidden } from '../../../kit/vocabulary.ts';
import { fromText } from '../../../stores/keys/reply.ts';
import { prefixSpan } from '../../../stores/revisions/keyspace.ts';

import { formatAddress } from '../../../transport/address.ts';
import { api, COMPARED, EVENT_TYPES, etcdError, type Header, methodOf, type Pair, type Spanned } from './api.ts';
import { describeValue, valueFields } from './vocabulary.ts';

const span = { key: z.string(), prefix: z.boolean().optional().describe('Every key that starts with this one.') };
const pair = { key: z.string(), ...valueFields, mod_revision: z.number(), version: z.number() };
const PAIR = { key: 'name', value: 'some text', encoding: 'utf8', mod_revision: 2, version: 1 } as const;

const actions = {
  etcd_get: action({ about: 'Read a key.', fields: span }),
  etcd_put: action({
    about: 'Write a key.',
    fields: {
      key: z.string(),
      value: textOrJson,
      encoding: hidden(encodingField),
      ttl_secs: z.int().min(1).optional().describe('Put it under a new lease, so that it goes after this long.'),
      if_value: hidden(z.string().optional().describe('Write it in a transaction, only if it has this value.')),
      if_absent: hidden(z.boolean().optional().describe('Write it in a transaction, only if it does not exist.')),
    },
    check: ({ value, encoding }) => toBytes(asText(value), encoding, 'value'),
  }),
  etcd_delete: action({ about: 'Delete a key.', fields: span }),
  etcd_watch: action({
    listens: true,
    about: 'Report changes to a key from now on.',
    fields: {
      ...span,
      count: z
        .int()
        .min(1)
        .optional()
        .describe('Wait for this many changes, and then stop. Without it, the next step runs at once.'),
      start_revision: hidden(z.int().min(1).optional()),
    },
  }),
};

type Step<T> = Extract<ActionOf<typeof actions>, { type: T }>;
type Watched = { created: boolean; canceled: boolean; cancelReason: string; events: { type: number; kv?: Pair }[] };
type Done = { header?: Header; kvs?: Pair[]; deleted?: bigint; succeeded?: boolean; id?: bigint; token?: string };

function spanned({ key, prefix }: { key: string; prefix?: boolean }): Spanned {
  const { key: first, end } = prefix ? prefixSpan(fromText(key)) : { key: fromText(key), end: '' };
  return { key: Buffer.from(first, 'latin1'), rangeEnd: Buffer.from(end, 'latin1') };
}

function describePair({ key, value, modRevision, version }: Pair): z.output<z.ZodObject<typeof pair>> {
  return {
    key: Buffer.from(key).toString(),
    ...describeValue(value),
    mod_revision: Number(modRevision),
    version: Number(version),
  };
}

function comparesOf({ key: name, if_value, if_absent }: Step<'etcd_put'>): object[] {
  const key = Buffer.from(name);
  return [
    ...(if_value === undefined
      ? []
      : [{ key, target: COMPARED.indexOf('value'), against: { case: 'value', value: Buffer.from(if_value) } }]),
    ...(if_absent ? [{ key, target: COMPARED.indexOf('version'), against: { case: 'version', value: 0n } }] : []),
  ];
}

export default defineClient({
  port: 2379,
  replySecs: 120,
  params: { username: z.string().optional(), password: z.string().optional(), ...grpcClientParams },
  preparation: api,
  events: {
    etcd_connected: connected,
    etcd_keys_received: heard({
      about: 'The server answered a read.',
      fields: { keys: z.array(z.object(pair)), revision: z.number() },
      example: { keys: [PAIR], revision: 2 },
    }),
    etcd_write_done: heard({
      about: 'The server answered a put or a delete.',
      fields: { key: z.string(), count: z.number().describe('How many keys changed.'), revision: z.number() },
      example: { key: 'name', count: 1, revision: 2 },
    }),
    etcd_key_changed: heard({
      about: 'A key that is watched has changed.',
      fields: { change: z.enum(EVENT_TYPES), ...pair },
      example: { change: 'put', ...PAIR },
      keys: ['key', 'change'],
    }),
    etcd_error: heard({
      about: 'The server refused a step.',
      fields: { code: z.enum(STATUSES), message: z.string() },
      example: { code: 'NOT_FOUND', message: 'some text' },
    }),
  },
  actions,
  async connect(link) {
    const { params } = link;
    const channel = await Channel.open(link);
    const metadata: Record<string, string> = {};
    const call = (name: string, request: object): Promise<Done> =>
      channel.unary(methodOf(params, name), request, { metadata });

    async function logIn(): Promise<void> {
      delete metadata.token;
      if (params.username !== undefined)
        metadata.token = String(
          (await call('Auth/Authenticate', { name: params.username, password: params.password ?? '' })).token,
        );
    }

    async function put(step: Step<'etcd_put'>): Promise<Done> {
      const { id } = step.ttl_secs ? await call('Lease/LeaseGrant', { ttl: BigInt(step.ttl_secs) }) : { id: 0n };
      const value = { key: Buffer.from(step.key), value: toBytes(asText(step.value), step.encoding), lease: id };
      const compare = comparesOf(step);
      return compare.length > 0
        ? call('KV/Txn', { compare, success: [{ kind: { case: 'put', value } }] })
        : call('KV/Put', value);
    }

    /** Calls `onCreated` once the server is watching. */
    async function watch(step: Step<'etcd_watch'>, onCreated: () => void): Promise<void> {
      const request = {
        kind: { case: 'create', value: { ...spanned(step), startRevision: BigInt(step.start_revision ?? 0) } },
      };
      const options = { metadata, keepsOpen: true, timeoutSecs: step.count ? undefined : Infinity };
      let left = step.count ?? Infinity;
      for await (const { canceled, cancelReason, events } of channel.call<Watched>(
        methodOf(params, 'Watch/Watch'),
        [request],
        options,
      )) {
        if (canceled) throw new GrpcError('CANCELLED', cancelReason || 'the revision has been compacted');
        onCreated();
        for (const { type, kv } of events.filter((event) => event.kv)) {
          const fields = { change: EVENT_TYPES[type] ?? 'put', ...describePair(kv as Pair) };
          await link.report(
            'etcd_key_changed',
            fields,
            asLine(`${fields.change} ${fields.key} ${fields.value}`.trimEnd()),
          );
          if (--left === 0) return;
        }
      }
    }

    async function perform(step: ActionOf<typeof actions>): Promise<void> {
      if (step.type === 'etcd_watch') {
        if (step.count) return watch(step, () => {});
        const secs = params.reply_timeout_secs;
        const created = new Promise<void>((resolve, reject) => {
          let fail: (error: unknown) => void = reject;
          const onCreated = (): void => {
            fail = (error) => link.signal.aborted || link.ended(error);
            resolve();
          };
          watch(step, onCreated).then(resolve, (error: unknown) => fail(error));
        });
        return withTimeout(secs * 1000, new Error(`no answer in ${secs} s`), link.signal, (signal) =>
          unlessAborted(created, signal),
        );
      }
      const done = await (step.type === 'etcd_put'
        ? put(step)
        : call(step.type === 'etcd_get' ? 'KV/Range' : 'KV/DeleteRange', spanned(step)));
      const revision = Number(done.header?.revision ?? 0);
      if (step.type === 'etcd_get') {
        const keys = (done.kvs ?? []).map(describePair);
        return link.report(
          'etcd_keys_received',
          { keys, revision },
          keys.map(({ key, value }) => asLine(step.prefix ? `${key} ${value}` : value)).join(''),
        );
      }
      const count = Number(done.deleted ?? done.succeeded ?? 1);
      await link.report(
        'etcd_write_done',
        { key: step.key, count, revision },
        step.type === 'etcd_delete' ? `${count}\n` : count ? 'OK\n' : 'not written\n',
      );
    }

    await logIn().catch((error: unknown) => {
      channel.close();
      throw error;
    });
    void link.report('etcd_connected', { remote_addr: formatAddress(link.target) });
    return {
      perform: (step) =>
        perform(step)
          .catch((error: unknown) => {
            // A token lasts only some minutes.
            if (error instanceof GrpcError && error.status === 'UNAUTHENTICATED')
              return logIn().then(() => perform(step));
            throw error;
          })
          .catch((error: unknown) => {
            // A login that is missing fails the client, as one that is wrong does.
            if (!(error instanceof GrpcError) || error.message === etcdError('no user').message) throw error;
            return link.report(
              'etcd_error',
              { code: error.status, message: error.message },
              `${error.status}: ${error.message}\n`,
            );
          }),
      close: () => channel.close(),
    };
  },
});
