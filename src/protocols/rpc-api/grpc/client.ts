import type { DescMethod, FileRegistry } from '@bufbuild/protobuf';
import { z } from 'zod';
import { choices } from '../../../base/suggest.ts';
import { clip } from '../../../base/text.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { Channel, grpcClientParams } from '../../../kit/grpc/channel.ts';
import { GrpcError, metadataField, STATUSES } from '../../../kit/grpc/wire.ts';
import { preparation } from '../../../kit/preparation.ts';
import { type ParamsOf, seconds } from '../../../kit/server.ts';
import { jsonEscapeFor } from '../../../kit/text-or-json.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { ownServices, servicesIn } from './built-in.ts';
import { compose, describe } from './json.ts';
import { briefingOf } from './planning.ts';
import { protoSchema, readProtoSchema } from './proto-schema.ts';
import { reflectedSchema } from './reflected.ts';
import { messageField } from './vocabulary.ts';

const params = {
  proto_schema: protoSchema.describe(
    "The name of a .proto file, or its text. Without it, the server's reflection is asked.",
  ),
  use_tls: z.boolean().optional().describe('The same as tls_enabled.'),
  ...grpcClientParams,
};

const schema = preparation(async ({ proto_schema }: ParamsOf<typeof params>) =>
  proto_schema === undefined ? undefined : readProtoSchema(proto_schema, {}),
);

const called = { service: z.string(), method: z.string(), metadata: hidden(z.record(z.string(), z.string())) };
const CALLED = { service: 'alpha.Beta', method: 'Gamma', metadata: {} };

/** A package or a service may be left out where that leaves no doubt. */
function methodNamed(registry: FileRegistry, service: string | undefined, method: string): DescMethod {
  const wanted = `.${[service, method].filter(Boolean).join('.').replaceAll('/', '.').replace(/^\./, '')}`;
  const all = servicesIn(registry).flatMap(({ methods }) => methods);
  const nameOf = (one: DescMethod): string => `${one.parent.typeName}.${one.name}`;
  const found = all.filter((one) => `.${nameOf(one)}`.endsWith(wanted));
  if (found.length > 1) throw new Error(`say which is meant: ${found.map(nameOf).join(' or ')}`);
  if (!found[0])
    throw new Error(
      `there is no method ${clip(wanted.slice(1), 100)}. ${choices(
        method,
        all.map(({ name }) => name),
      )}`,
    );
  return found[0];
}

export default defineClient({
  port: 50_051,
  replySecs: 120,
  params,
  preparation: schema,
  briefing(given) {
    const registry = schema.of(given);
    return registry ? briefingOf(registry) : [];
  },
  events: {
    grpc_connected: heard({
      about: 'The client has connected.',
      fields: { server_addr: z.string(), services: z.array(z.string()) },
      example: { server_addr: '127.0.0.1:50051', services: [] },
      opening: true,
    }),
    grpc_response_received: heard({
      about: 'The server sent a response. A stream has an event for each.',
      fields: { ...called, response: z.unknown() },
      example: { ...CALLED, response: {} },
      keys: ['method'],
    }),
    grpc_call_ended: heard({
      about: 'A call ended well. Its metadata has the trailers too.',
      fields: called,
      example: CALLED,
      housekeeping: true,
    }),
    grpc_error: heard({
      about: 'A call ended with an error, or passed its deadline.',
      fields: { ...called, code: z.enum(STATUSES), message: z.string() },
      example: { ...CALLED, code: 'NOT_FOUND', message: 'some text' },
      keys: ['method', 'code'],
    }),
  },
  actions: {
    call_grpc_method: action({
      about: 'Call a method, with its request as JSON.',
      fields: {
        method: z.string().min(1),
        service: hidden(z.string().optional().describe('It is needed only when two services have that method.')),
        request: messageField.default('{}').meta({ model: 'required' }),
        requests: hidden(z.array(messageField).optional().describe("In place of request, for a client's stream.")),
        metadata: hidden(metadataField),
        timeout_secs: hidden(seconds.optional().describe('The deadline. The default is reply_timeout_secs.')),
      },
      escapes: ({ request }) => ({ request: jsonEscapeFor(request) }),
    }),
  },
  async connect(link) {
    const { use_tls, tls_enabled = use_tls } = link.params;
    const channel = await Channel.open({ ...link, params: { ...link.params, tls_enabled } });
    const registry =
      schema.of(link.params) ??
      (await reflectedSchema(channel).catch((error: unknown) => {
        channel.close();
        throw error;
      }));
    void link.report('grpc_connected', {
      server_addr: formatAddress(link.target),
      services: ownServices(registry).map(({ typeName }) => typeName),
    });
    return {
      async perform(step) {
        const method = methodNamed(registry, step.service, step.method);
        const requests = (step.requests ?? [step.request]).map((one) =>
          compose(method.input, one, registry, 'request'),
        );
        if (requests.length !== 1 && !method.proto.clientStreaming) throw new Error(`${method.name} takes one request`);
        const fields = { service: method.parent.typeName, method: method.name, metadata: {} };
        const onMetadata = (more: object): void =>
          void Object.assign(fields, { metadata: { ...fields.metadata, ...more } });
        try {
          for await (const message of channel.call(method, requests, {
            metadata: step.metadata,
            timeoutSecs: step.timeout_secs,
            onMetadata,
          })) {
            const response = describe(method.output, message, registry);
            await link.report('grpc_response_received', { ...fields, response }, `${JSON.stringify(response)}\n`);
          }
          await link.report('grpc_call_ended', { ...fields });
        } catch (error) {
          if (!(error instanceof GrpcError)) throw error;
          const { status: code, message } = error;
          await link.report('grpc_error', { ...fields, code, message }, `${code}: ${message}\n`);
        }
      },
      close: () => channel.close(),
    };
  },
});
