// The requests that a server answers, by method.

import { FieldError } from '../../../base/errors.ts';
import { type Fields, isFields, own } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import { callOrigin } from '../../../kit/api-server.ts';
import { INVALID_PARAMS, type RpcOutcome, rpcError, rpcRefusal } from '../../../kit/json-rpc.ts';
import type { Answer, Form } from '../../../kit/peer.ts';
import { sampleOf } from '../../../kit/schema-sample.ts';
import { modelSchema, within } from '../../../kit/schema-view.ts';
import { asText } from '../../../kit/text-or-json.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import type { HttpRequest } from '../../../transport/http-server.ts';
import {
  declaredTools,
  knownPrompts,
  knownResources,
  knownTools,
  listedTools,
  type McpPeer,
  toolChecks,
} from './catalogue.ts';
import { RESOURCE_NOT_FOUND } from './revisions.ts';
import { type events, structuredIn } from './vocabulary.ts';

type Method = (peer: McpPeer, params: Fields, http: HttpRequest) => Promise<RpcOutcome> | RpcOutcome;
type ToolAnswer = ActionOf<typeof events.mcp_tool_call.answers>;
type TextAnswer = ActionOf<typeof events.mcp_prompt_get.answers>;
type Refused = Extract<ToolAnswer, { type: 'send_mcp_error' }>;

function unknown(what: string, name: string, code = INVALID_PARAMS): Refused[] {
  return [{ type: 'send_mcp_error', code, message: `Unknown ${what}: ${clip(name, 200)}` }];
}

function outcomeOf<A extends { type: string }>(answer: Answer<A | Refused>, result: (given: A) => Fields): RpcOutcome {
  const given = answer.ok ? answer.actions[0] : undefined;
  if (!given) return rpcRefusal(answer.ok ? 'unavailable' : answer.reason);
  const refused = given.type === 'send_mcp_error' && (given as Refused);
  return refused ? rpcError(refused.code, refused.message) : { result: result(given as A) };
}

function toolResult(given: Omit<Exclude<ToolAnswer, Refused>, 'type'>, hasSchema: boolean): Fields {
  const structured = structuredIn(given, hasSchema && !given.is_error);
  return {
    content: given.content ?? [{ type: 'text', text: asText(given.text ?? structured ?? '') }],
    structuredContent: isFields(structured) ? structured : undefined,
    isError: given.is_error ?? false,
  };
}

const callTool: Method = async (peer, { name, arguments: given }, http) => {
  const input = given ?? {};
  if (typeof name !== 'string' || !isFields(input))
    return rpcError(INVALID_PARAMS, 'A call needs a name, and an object for its arguments');
  const tool = declaredTools(peer)?.find((one) => one.name === name);
  const { input: checkInput, output } = toolChecks.of(peer.params).get(name) ?? {};
  const problem = checkInput?.(input);
  // An agent can mend its arguments only if it is shown the fault, so this is the tool's error and not the protocol's.
  if (problem) return { result: toolResult({ text: `Invalid arguments: ${problem}`, is_error: true }, false) };
  const settled = (): ToolAnswer[] | undefined => {
    if (tool?.result !== undefined) return [{ type: 'send_mcp_result', text: tool.result }];
    return peer.params.tools && !knownTools(peer).some((one) => one.name === name) ? unknown('tool', name) : undefined;
  };
  const schema = tool?.outputSchema && { type: 'object', ...tool.outputSchema };
  const form = (): Form => ({
    schema: {
      type: 'object',
      properties: { structured: modelSchema(schema, within(schema)) },
      required: ['structured'],
    },
    check(action) {
      const fault = action.is_error ? undefined : output?.(structuredIn(action as Fields, true));
      if (fault) throw new FieldError(['structured'], fault);
    },
  });
  const sampled = (): ToolAnswer[] | undefined =>
    schema && [{ type: 'send_mcp_result', text: sampleOf(schema, within(schema)) }];
  const answer = await peer.ask(
    'mcp_tool_call',
    () => ({ tool: name, description: tool?.description, arguments: input, ...callOrigin(http) }),
    {
      store: () => settled() ?? (tool ? sampled() : unknown('tool', name)),
      remembered: settled,
      forms: schema && (() => ({ send_mcp_result: form() })),
      bytes: http.body.length,
    },
  );
  return outcomeOf(answer, (result: Exclude<ToolAnswer, Refused>) => toolResult(result, Boolean(output)));
};

/** Its fixed text, or an error for what is not there, or undefined for a handler or the model to write it. */
function fixedText(found: { text?: string } | undefined, missing: Refused[]): TextAnswer[] | undefined {
  return !found ? missing : found.text === undefined ? undefined : [{ type: 'send_mcp_text', text: found.text }];
}

const readResource: Method = async (peer, { uri }, http) => {
  if (typeof uri !== 'string') return rpcError(INVALID_PARAMS, 'A read needs a uri');
  const found = knownResources(peer).find((one) => one.uri === uri);
  const settled = (): TextAnswer[] | undefined => fixedText(found, unknown('resource', uri, RESOURCE_NOT_FOUND));
  const answer = await peer.ask(
    'mcp_resource_read',
    { uri, ...callOrigin(http) },
    { store: settled, remembered: settled },
  );
  return outcomeOf(answer, ({ text, mime_type }: Exclude<TextAnswer, Refused>) => ({
    contents: [{ uri, mimeType: mime_type ?? found?.mimeType ?? 'text/plain', text: asText(text ?? '') }],
  }));
};

const getPrompt: Method = async (peer, { name, arguments: given }, http) => {
  const input = given ?? {};
  if (typeof name !== 'string' || !isFields(input)) return rpcError(INVALID_PARAMS, 'A prompt is fetched by its name');
  const found = knownPrompts(peer).find((one) => one.name === name);
  const lacking = found?.arguments?.find((one) => one.required && own(input, one.name) === undefined);
  if (lacking) return rpcError(INVALID_PARAMS, `The argument ${lacking.name} is required`);
  const text = found?.text?.replace(/\{(\w+)\}/g, (whole, key: string) =>
    found.arguments?.some((one) => one.name === key) ? asText(own(input, key) ?? '') : whole,
  );
  const settled = (): TextAnswer[] | undefined => fixedText(found && { text }, unknown('prompt', name));
  const fields = { prompt: name, arguments: input, ...callOrigin(http) };
  const answer = await peer.ask('mcp_prompt_get', fields, { store: settled, remembered: settled });
  return outcomeOf(answer, (result: Exclude<TextAnswer, Refused>) => ({
    description: found?.description,
    messages: [{ role: 'user', content: { type: 'text', text: asText(result.text ?? '') } }],
  }));
};

export const METHODS: Record<string, Method> = {
  ping: () => ({ result: {} }),
  async 'tools/list'(peer) {
    const tools = await listedTools(peer);
    return typeof tools === 'string' ? rpcRefusal(tools) : { result: { tools } };
  },
  'tools/call': callTool,
  'resources/list': (peer) => ({
    result: {
      resources: knownResources(peer).map(({ text: _text, ...one }) => ({ ...one, name: one.name ?? one.uri })),
    },
  }),
  'resources/templates/list': () => ({ result: { resourceTemplates: [] } }),
  'resources/read': readResource,
  'prompts/list': (peer) => ({ result: { prompts: knownPrompts(peer).map(({ text: _text, ...one }) => one) } }),
  'prompts/get': getPrompt,
};
