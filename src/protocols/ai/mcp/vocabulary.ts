import { z } from 'zod';
import { isFields, tryJson } from '../../../base/json.ts';
import { callFields } from '../../../kit/api-server.ts';
import { checkedJson } from '../../../kit/json-field.ts';
import { asText } from '../../../kit/text-or-json.ts';
import { action, hidden, Invalid, request } from '../../../kit/vocabulary.ts';

const object = z.record(z.string(), z.unknown());
const description = z.string().optional();
const text = z.union([z.string(), z.unknown()]).optional().meta({ model: 'required' });

export const toolSchema = z.strictObject({
  name: z.string().min(1).max(128),
  title: z.string().optional(),
  description,
  inputSchema: object.optional(),
  outputSchema: object.optional(),
  annotations: object.optional(),
  result: z.unknown().optional(),
});
export const resourceSchema = z.strictObject({
  uri: z.string().min(1),
  name: z.string().optional(),
  description,
  mimeType: z.string().optional(),
  text: z.string().optional(),
});
export const promptSchema = z.strictObject({
  name: z.string().min(1),
  description,
  arguments: z.array(z.strictObject({ name: z.string(), description, required: z.boolean().optional() })).optional(),
  text: z.string().optional(),
});

/** A result's structured form: the one that it gives, or its text where a schema calls for one. */
export function structuredIn(result: { text?: unknown; structured?: unknown }, isDue: boolean): unknown {
  return result.structured ?? (isDue || isFields(result.text) ? tryJson(asText(result.text ?? '')) : undefined);
}

const send_mcp_error = action({
  about: 'Refuse the request itself, with a JSON-RPC error.',
  fields: { code: z.int().default(-32_602), message: z.string() },
  hidden: true,
});
const send_mcp_text = action({
  about: 'Send the text.',
  fields: { text, mime_type: hidden(z.string().optional().describe('For a resource.')) },
  check: (given) => checkedJson(given, 'text'),
});
const origin = { path: '/mcp', headers: {} };

export const events = {
  mcp_tool_call: request({
    about: 'An agent calls a tool. A tool that a rule names is listed, with the arguments that the rule reads.',
    fields: {
      tool: z.string(),
      description: description.describe("The tool's, where it has one."),
      arguments: object,
      ...callFields,
    },
    example: { tool: 'name', arguments: {}, ...origin },
    answers: {
      send_mcp_result: action({
        about: "Send the tool's output as text. With is_error, the tool has failed.",
        fields: {
          text,
          is_error: z.boolean().optional(),
          structured: hidden(object.optional().describe('Its structuredContent.')),
          content: hidden(
            z
              .array(z.looseObject({ type: z.string() }))
              .optional()
              .describe('Content blocks as MCP has them, such as images.'),
          ),
        },
        check(given) {
          if ((given.text ?? given.structured ?? given.content) === undefined)
            throw new Invalid(['text'], 'is required, unless there is structured or content');
          for (const name of ['text', 'structured', 'content']) checkedJson(given, name);
        },
      }),
      send_mcp_error,
    },
    one: true,
    keys: ['tool'],
    caseless: ['headers'],
  }),
  mcp_resource_read: request({
    cue: /resource|:\/\//i,
    about: 'An agent reads a resource. One that a rule names is listed.',
    fields: { uri: z.string(), ...callFields },
    example: { uri: 'file:///name', ...origin },
    answers: { send_mcp_text, send_mcp_error },
    one: true,
    keys: ['uri'],
    caseless: ['headers'],
    onlyByName: true,
  }),
  mcp_prompt_get: request({
    cue: /prompt/i,
    about: 'An agent fetches a prompt. One that a rule names is listed.',
    fields: { prompt: z.string(), arguments: object, ...callFields },
    example: { prompt: 'name', arguments: {}, ...origin },
    answers: { send_mcp_text, send_mcp_error },
    one: true,
    keys: ['prompt'],
    caseless: ['headers'],
    onlyByName: true,
  }),
  mcp_list_tools: request({
    about: 'An agent asks which tools there are. The model hears of it once, and only if no tool is known.',
    fields: {},
    example: {},
    answers: {
      send_mcp_tools: action({
        about: 'List the tools, each with a snake_case name and the names of its arguments.',
        fields: {
          tools: z
            .array(
              z.strictObject({ name: toolSchema.shape.name, description: z.string(), arguments: z.array(z.string()) }),
            )
            .max(128),
        },
      }),
    },
    one: true,
    onlyByName: true,
    unplanned: true,
  }),
};
