import type { FileRegistry, Message } from '@bufbuild/protobuf';
import { z } from 'zod';
import { FieldError, messageOf } from '../../../base/errors.ts';
import { valueAt } from '../../../base/json.ts';
import { shellWord } from '../../../base/text.ts';
import { answerCall, type Call, grpcParams, methodAt, overGrpc, refusal, untilOver } from '../../../kit/grpc/serve.ts';
import { GrpcError } from '../../../kit/grpc/wire.ts';
import { onStreamPush } from '../../../kit/open-streams.ts';
import { isHttps } from '../../../kit/over-http.ts';
import { paused } from '../../../kit/pauses.ts';
import type { Peer } from '../../../kit/peer.ts';
import { preparation } from '../../../kit/preparation.ts';
import { defineServer, type ParamsOf, seconds } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { caPath } from '../../../transport/ca-files.ts';
import { HEALTH, HEALTH_SERVICE, ownServices, REFLECTION, reflect } from './built-in.ts';
import { compose, describe, sampleMessage, schemaOf } from './json.ts';
import { briefingOf, examplesFrom, sampleCall } from './planning.ts';
import { protoSchema, readProtoSchema } from './proto-schema.ts';
import { events, legacy, pushes, retired } from './vocabulary.ts';

/** Of a client's stream that is gathered for one event. Its bytes are limited by max_body_bytes. */
const MAX_GATHERED = 10_000;

const params = {
  proto_schema: protoSchema.describe('The name of a .proto file, or its text.'),
  enable_reflection: z.boolean().default(true).describe('Tell clients such as grpcurl of the schema.'),
  stream_timeout_secs: seconds
    .optional()
    .describe('How long any call may last. Without it, as long as its peer answers pings.'),
  ...grpcParams,
};

type GrpcPeer = Peer<typeof events, ParamsOf<typeof params>>;
type Step = ActionOf<typeof events.grpc_request.answers>;

const schema = preparation(({ proto_schema, enable_reflection }: ParamsOf<typeof params>) =>
  readProtoSchema(proto_schema, { ...HEALTH, ...(enable_reflection && REFLECTION) }),
);

function healthOf(registry: FileRegistry, request: unknown, isWatch: boolean): Step[] {
  const service = String(valueAt(request, ['service']));
  const isKnown = service === '' || registry.getService(service);
  if (!isKnown && !isWatch) return [{ type: 'send_grpc_status', code: 'NOT_FOUND', message: 'unknown service' }];
  const answer: Step = { type: 'send_grpc_message', message: { status: isKnown ? 'SERVING' : 'SERVICE_UNKNOWN' } };
  return isWatch ? [answer, { type: 'keep_grpc_open' }] : [answer];
}

async function ask(peer: GrpcPeer, call: Call, request: unknown, requests?: unknown[]): Promise<readonly Step[]> {
  const registry = schema.of(peer.params);
  const { name, parent, output, methodKind } = call.method;
  const service = parent.typeName;
  const givesOne = methodKind === 'unary' || methodKind === 'client_streaming';
  // A load balancer's probe is housekeeping, unless a handler singles it out.
  if (service === HEALTH_SERVICE && peer.rulesAbout('grpc_request', 'service', service).length === 0)
    return healthOf(registry, request, !givesOne);
  const fields = {
    service,
    method: name,
    kind: methodKind,
    request,
    requests,
    metadata: call.metadata,
    timeout_ms: call.timeoutMs,
  };
  const answer = await peer.ask('grpc_request', () => ({ ...fields, expected_response_schema: schemaOf(output) }), {
    signal: call.signal,
    store: (): Step[] => [
      peer.isHandled('grpc_request')
        ? { type: 'send_grpc_status', code: 'UNIMPLEMENTED', message: `no handler answers ${name}` }
        : { type: 'send_grpc_message', message: sampleMessage(output) },
    ],
    forms: () => ({
      send_grpc_message: {
        schema: { type: 'object', properties: { message: schemaOf(output) }, required: ['message'] },
      },
    }),
    check(step) {
      if (step.type === 'send_grpc_message') compose(output, step.message, registry, 'message');
      if (step.type === 'keep_grpc_open' && givesOne) throw new FieldError(['type'], `${name} gives no stream`);
    },
  });
  if (!answer.ok) throw refusal(answer.reason);
  if (!givesOne) return answer.actions;
  // The first word is the last, and a call that succeeds has exactly one message.
  const first = answer.actions.find(({ type }) => type === 'send_grpc_message' || type === 'send_grpc_status');
  if (!first || (first.type === 'send_grpc_status' && first.code === 'OK')) {
    peer.warn(`the answer to ${name} has no message and no error`);
    throw refusal('unavailable');
  }
  return [...answer.actions.filter(({ type }) => type === 'send_grpc_metadata'), first];
}

async function gathered(peer: GrpcPeer, call: Call, read: (message: Message) => unknown): Promise<unknown[]> {
  const all: unknown[] = [];
  let bytes = 0;
  for await (const message of call.requests()) {
    bytes += JSON.stringify(all[all.push(read(message)) - 1]).length;
    if (all.length > MAX_GATHERED || bytes > peer.params.max_body_bytes)
      throw new GrpcError(
        'RESOURCE_EXHAUSTED',
        `a stream is over ${MAX_GATHERED} messages or ${peer.params.max_body_bytes} bytes`,
      );
  }
  return all;
}

async function serve(peer: GrpcPeer, call: Call): Promise<void> {
  const registry = schema.of(peer.params);
  const { name, input, output, methodKind, parent } = call.method;
  const { stream_timeout_secs } = peer.params;
  if (stream_timeout_secs) call.endAfter(stream_timeout_secs * 1000, 'the call is over stream_timeout_secs');
  if (parent.typeName in REFLECTION) return reflect(call, registry);
  const read = (message: Message): unknown => describe(input, message, registry);
  const perform = (step: Step): void => {
    if (step.type === 'send_grpc_message') call.send(compose(output, step.message, registry, 'message'));
    if (step.type === 'send_grpc_status') call.finish(step.code, step.message);
  };
  const hearPushes = (): void =>
    onStreamPush<ActionOf<typeof pushes>>(peer, call.signal, (push) => {
      try {
        if ((push.method ?? name) === name && (push.method || parent.typeName !== HEALTH_SERVICE)) perform(push);
      } catch (error) {
        peer.warn(`nothing was sent to ${name}: ${messageOf(error)}`);
      }
    });
  /** Gives whether the stream is to stay open. */
  const play = async (steps: readonly Step[]): Promise<boolean> => {
    for (const step of steps.filter((one) => one.type === 'send_grpc_metadata')) {
      Object.assign(call.headers, step.headers);
      Object.assign(call.trailers, step.trailers);
    }
    for (const step of steps)
      if (await paused(step.type === 'send_grpc_message' ? step.after_ms : 0, call.signal)) perform(step);
    return steps.some(({ type }) => type === 'keep_grpc_open');
  };
  let staysOpen = false;
  if (methodKind === 'bidi_streaming') {
    hearPushes();
    for await (const message of call.requests()) {
      if (call.signal.aborted) return;
      staysOpen = (await play(await ask(peer, call, read(message)))) || staysOpen;
    }
  } else if (methodKind === 'client_streaming') {
    const requests = await gathered(peer, call, read);
    await play(await ask(peer, call, requests.at(-1) ?? {}, requests));
  } else {
    staysOpen = await play(await ask(peer, call, read(await call.request())));
    if (staysOpen) hearPushes();
  }
  if (!staysOpen) return;
  call.begin();
  await untilOver(call);
}

export default defineServer({
  port: 50_051,
  params,
  checkParams: checkServerTls,
  preparation: schema,
  briefing: (given) => briefingOf(schema.of(given)),
  sample: (given, match) => sampleCall(schema.of(given), match),
  examples: (given) => examplesFrom(schema.of(given)),
  timeouts: [30, 600],
  events,
  pushes,
  legacy,
  retired,
  stateless: true,
  listeners: [
    overGrpc((peer: GrpcPeer, request) =>
      answerCall(peer, request, methodAt(schema.of(peer.params), request.url), (call) => serve(peer, call)),
    ),
  ],
  tryWith(address, given, { method }) {
    const trust = !isHttps(given) ? ['-plaintext'] : given.cert_path ? ['-insecure'] : ['-cacert', caPath()];
    const owner = ownServices(schema.of(given)).find(({ methods }) => methods.some(({ name }) => name === method));
    return ['grpcurl', ...trust, formatAddress(address), owner ? `${owner.typeName}/${method}` : 'list']
      .map(shellWord)
      .join(' ');
  },
});
