import { type About, rule, script } from '../../../kit/about.ts';

const REQUEST = 'grpc_request';
const SEND = 'send_grpc_message';
const CALL = 'call_grpc_method';
const startup_params = {
  proto_schema:
    'syntax = "proto3"; service Sample { rpc Alpha(Note) returns (Note); rpc Beta(Note) returns (Note); } message Note { string text = 1; }',
};
const client = {
  sentence: 'call Alpha with the text "gamma"',
  steps: [{ type: CALL, method: 'Alpha', request: '{"text":"gamma"}' }],
  startup_params,
};

export default {
  summary: 'gRPC services, from a .proto file',
  keywords: ['protobuf service'],
  aliases: { grpcs: { tls_enabled: true } },
  reads: { param: 'proto_schema', endings: ['.proto'], isNeeded: true },
  fileMark: String.raw`^\s*(?:syntax\s*=\s*["']proto|service\s+\w+\s*\{)`,
  onlyByName: true,
  supports: [
    'unary calls, and streams from the server, from the client and both ways',
    'metadata, deadlines, cancelling, and the status in trailers',
    'reflection, v1 and v1alpha, and the health service',
    'proto2 and proto3, with imports and the well-known types',
    'requests in gzip or deflate',
    'TLS',
  ],
  lacks: [
    'protobuf editions, groups and extensions',
    'descriptor sets',
    'gRPC-Web and Connect',
    'compressed responses',
  ],
  notes: [
    "Messages are protobuf's JSON, with the field names of the .proto file, so a 64-bit number is text and bytes are base64. A model is held to the response's type. An answer that does not fit it is a failure, which gets UNAVAILABLE. A server with no handlers answers every call with a sample of its type. With some, a method that none answers gets UNIMPLEMENTED. With an instruction, both go to the model.",
    "An import is looked for from the file's folder and from those above it, up to the working folder. One that is not found is an error only if a type of it is used.",
    'A message nests at most 32 deep. Where only the client streams, its messages are gathered for one event: at most 10,000, and `max_body_bytes` of JSON. A peer that falls 8 MiB behind a stream has that call reset.',
    'The health service answers SERVING in code, unless a handler matches its `service`. The client sends all its requests before it reads, and an error status does not fail it.',
  ],
  peers: { server: ['grpcurl', 'grpcio'], client: ['grpcio'] },
  examples: [
    {
      server: {
        sentence: 'gRPC server: Alpha answers with the text "first text", and Beta is not found',
        startup_params,
        event_handlers: [
          rule(REQUEST, { method: 'Alpha' }, { type: SEND, message: '{"text":"first text"}' }),
          rule(REQUEST, { method: 'Beta' }, { type: 'send_grpc_status', code: 'NOT_FOUND', message: 'not found' }),
        ],
      },
      client,
      prints: '{"text":"first text"}\n',
    },
    { server: { sentence: 'A gRPC service that makes up notes about wizards', startup_params }, client },
    {
      server: {
        sentence: 'gRPC server where Alpha gives the text back in capitals',
        startup_params,
        event_handlers: [
          script(
            REQUEST,
            { method: 'Alpha' },
            "function handle(type, event) { return [{type: 'send_grpc_message', message: {text: event.request.text.toUpperCase()}}]; }",
          ),
        ],
      },
      client,
      prints: '{"text":"GAMMA"}\n',
    },
  ],
} satisfies About;
