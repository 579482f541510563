// What a server offers: the tools, resources and prompts in its parameters, and those that its rules name.
import { z } from 'zod';
import { FieldError, under } from '../../../base/errors.ts';
import type { Fields } from '../../../base/json.ts';
import type { Validator } from '../../../kit/json-schema.ts';
import { httpParams } from '../../../kit/over-http.ts';
import { isInvented, type Peer, type Refusal } from '../../../kit/peer.ts';
import { preparation } from '../../../kit/preparation.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { type events, promptSchema, resourceSchema, toolSchema } from './vocabulary.ts';

export const params = {
  tools: z
    .array(toolSchema)
    .optional()
    .describe("Tools as MCP lists them. Arguments are checked against inputSchema. `result` is a tool's fixed output."),
  resources: z.array(resourceSchema).optional().describe('Resources as MCP lists them, each with its fixed `text`.'),
  prompts: z
    .array(promptSchema)
    .optional()
    .describe('Prompts as MCP lists them, each with its fixed `text`, in which {name} is an argument.'),
  server_name: z.string().default('netget').describe('What the server calls itself.'),
  instructions: z.string().optional().describe('What agents are told about using the server.'),
  bearer_token: z.string().min(1).optional().describe('Every request must bring it.'),
  allowed_origins: z.array(z.string()).optional().describe('Web origins that may call, besides those on loopback.'),
  ...httpParams,
};

export type McpPeer = Peer<typeof events, ParamsOf<typeof params>>;
type Tool = z.output<typeof toolSchema>;

interface ToolChecks {
  input?: Validator;
  output?: Validator;
}

export const toolChecks = preparation(async ({ tools = [] }: ParamsOf<typeof params>) => {
  const checks = new Map<string, ToolChecks>();
  const hasSchemas = tools.some((tool) => tool.inputSchema ?? tool.outputSchema);
  const compiler = hasSchemas ? await import('../../../kit/json-schema.ts') : undefined;
  for (const [index, tool] of tools.entries()) {
    if (checks.has(tool.name)) throw new FieldError(['tools', index, 'name'], 'is given twice');
    const compile = (field: 'inputSchema' | 'outputSchema'): Validator | undefined =>
      under(['tools', index, field], () => {
        const schema = tool[field];
        if ((schema?.type ?? 'object') !== 'object') throw new FieldError(['type'], 'must be object');
        return schema && compiler?.compileSchema(schema);
      });
    checks.set(tool.name, { input: compile('inputSchema'), output: compile('outputSchema') });
  }
  return checks;
});

/** The model's list, by the parameters that it was written for. An update has new ones, and so starts afresh. */
const invented = new WeakMap<object, Tool[]>();

function toolTaking(name: string, description: string, names: readonly string[]): Tool {
  return { name, description, inputSchema: { properties: Object.fromEntries(names.map((one) => [one, {}])) } };
}

/** `declared`, and then what `make` gives for each other name. */
function withNamed<T>(
  declared: readonly T[] = [],
  key: keyof T,
  names: readonly string[],
  make: (name: string) => T,
): T[] {
  const others = [...new Set(names)].filter((name) => !declared.some((one) => one[key] === name));
  return [...declared, ...others.map(make)];
}

export function declaredTools(peer: McpPeer): Tool[] | undefined {
  return peer.params.tools ?? invented.get(peer.params);
}

export function knownTools(peer: McpPeer): Tool[] {
  return withNamed(declaredTools(peer), 'name', peer.namedInRules('mcp_tool_call', 'tool'), (name) =>
    toolTaking(name, name.replace(/[_-]+/g, ' '), peer.readInRules('mcp_tool_call', 'tool', name, 'arguments')),
  );
}

export async function listedTools(peer: McpPeer): Promise<Fields[] | Refusal> {
  let tools = knownTools(peer);
  if (peer.isHandled('mcp_list_tools') || (tools.length === 0 && !peer.params.tools && !peer.storeIsOn)) {
    const answer = await peer.ask('mcp_list_tools', {});
    if (!answer.ok) return answer.reason;
    tools = (answer.actions[0]?.tools ?? []).map((one) => toolTaking(one.name, one.description, one.arguments));
    if (isInvented(answer)) invented.set(peer.params, tools);
  }
  return tools.map(({ result: _result, inputSchema, outputSchema, ...tool }) => ({
    ...tool,
    inputSchema: { type: 'object', ...inputSchema },
    outputSchema: outputSchema && { type: 'object', ...outputSchema },
  }));
}

export function knownResources(peer: McpPeer): z.output<typeof resourceSchema>[] {
  return withNamed(peer.params.resources, 'uri', peer.namedInRules('mcp_resource_read', 'uri'), (uri) => ({ uri }));
}

export function knownPrompts(peer: McpPeer): z.output<typeof promptSchema>[] {
  return withNamed(peer.params.prompts, 'name', peer.namedInRules('mcp_prompt_get', 'prompt'), (name) => ({
    name,
    arguments: [...new Set(peer.readInRules('mcp_prompt_get', 'prompt', name, 'arguments'))].map((one) => ({
      name: one,
    })),
  }));
}
