import { type About, rule, script } from '../../../kit/about.ts';

const REQUEST = 'openapi_request';
const RESPONSE = 'send_openapi_response';
const CALL = 'execute_operation';

const responses = {
  200: {
    description: 'A thing',
    content: { 'application/json': { schema: { properties: { key: { type: 'string' } } } } },
  },
  403: { description: 'Refused' },
};
const startup_params = {
  spec: {
    openapi: '3.1.0',
    info: { title: 'Things', version: '1' },
    paths: {
      '/alpha': { get: { operationId: 'getAlpha', responses } },
      '/beta/{name}': { get: { operationId: 'getBeta', responses } },
    },
  },
};

export default {
  summary: 'An API from its OpenAPI 3.0 or 3.1 spec',
  keywords: ['swagger'],
  aliases: { open_api: {} },
  reads: { param: 'spec', endings: ['.yaml', '.yml', '.json'] },
  fileMark: String.raw`^\W*(?:openapi|swagger)["']?\s*:`,
  addressHasPath: true,
  onlyByName: true,
  supports: [
    'specs in JSON or YAML, in one file or several',
    'validation of parameters, bodies and credentials',
    'replies from examples and schemas',
    'collections that remember writes',
    "a model's replies within the operation's schema",
    'calls by operation id in the client',
  ],
  lacks: [
    'Swagger 2.0',
    'a `$ref` to a URL, an `$id` or an `$anchor`',
    'validation and samples of XML bodies',
    'callbacks, webhooks and CORS',
    'exact integers past 2^53 in events, examples, `data`, and checks other than `int64`',
  ],
  notes: [
    '[OpenAPI](../services/openapi.md) says how requests are checked, where replies come from, and what a collection is.',
  ],
  peers: { server: ['schemathesis', 'curl'], client: ['FastAPI'] },
  examples: [
    {
      server: {
        sentence: 'OpenAPI server: getAlpha returns {"key":"first text"}, and /beta/:name gives 403 "second text"',
        startup_params,
        event_handlers: [
          rule(
            REQUEST,
            { operation_id: 'getAlpha' },
            { type: RESPONSE, status_code: 200, body: '{"key":"first text"}' },
          ),
          rule(
            REQUEST,
            { path: { $glob: '/beta/*' } },
            { type: 'send_validation_error', status_code: 403, message: 'second text' },
          ),
        ],
      },
      client: {
        sentence: 'call getAlpha, then getBeta with name "value"',
        steps: [
          { type: CALL, operation_id: 'getAlpha' },
          { type: CALL, operation_id: 'getBeta', path_params: { name: 'value' } },
        ],
      },
      prints: '{"key":"first text"}\n403 Forbidden: {"code":403,"message":"second text"}\n',
    },
    {
      server: { sentence: 'An OpenAPI server about wizards. Make up the replies', startup_params },
      client: { sentence: 'call getAlpha', steps: [{ type: CALL, operation_id: 'getAlpha' }] },
    },
    {
      server: {
        sentence: 'OpenAPI server where getBeta returns its name in capitals as key',
        startup_params,
        event_handlers: [
          script(
            REQUEST,
            { operation_id: 'getBeta' },
            "function handle(type, event) { return [{type: 'send_openapi_response', status_code: 200, body: {key: String(event.path_params.name).toUpperCase()}}]; }",
          ),
        ],
      },
      client: {
        sentence: 'list the operations, and get beta for the name "value"',
        steps: [{ type: 'list_operations' }, { type: CALL, operation_id: 'getBeta', path_params: { name: 'value' } }],
      },
      prints: '{"key":"VALUE"}',
    },
  ],
} satisfies About;
