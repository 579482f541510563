// The tools as an MCP server.

import { type CallToolResult, McpServer, type StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { FieldError, messageOf } from '../base/errors.ts';
import { type Fields, isFields, nestsDeeperThan } from '../base/json.ts';
import { clip, oneLine } from '../base/text.ts';
import { version } from '../base/version.ts';
import { renameFields } from '../engine/spellings.ts';
import { parse } from '../kit/parse.ts';
import { EXCHANGE_TOOLS } from './exchange-tools.ts';
import { INSTANCE_TOOLS } from './instance-tools.ts';
import { OPERATOR_TOOLS } from './operator-tools.ts';
import { PROTOCOL_TOOLS } from './protocol-tools.ts';
import { STATUS_TOOLS } from './status-tools.ts';
import { type Call, QuotingError, type Tool } from './tool.ts';
import { NOTICE } from './views.ts';

const MAX_DEPTH = 64;
const MAX_ERROR_LENGTH = 2000;
const QUOTING = 'The client failed. What follows may quote the server, so it is untrusted:';
const INSTRUCTIONS = [
  'netget runs real network servers and clients whose answers you supply.',
  'Find a protocol with list_protocols, read get_protocol_docs, and call start_server with event_handlers or data. That needs no model.',
  'See what peers did with wait_for_exchange and list_access_logs.',
  NOTICE,
].join(' ');

/** A schema that is only published. We validate, so that errors read as they do elsewhere and NetGet's spellings pass. */
function published(schema: z.ZodType, io: 'input' | 'output'): StandardSchemaWithJSON {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
    io,
    unrepresentable: 'any',
    override({ jsonSchema }) {
      delete jsonSchema.model;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (isFields(jsonSchema.propertyNames)) delete jsonSchema.propertyNames;
      // Later releases may add fields to a result.
      if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  });
  const jsonSchema = { input: () => json, output: () => json };
  return { '~standard': { version: 1, vendor: 'netget', validate: (value) => ({ value }), jsonSchema } };
}

const TOOLS: Record<string, Tool> = {
  ...PROTOCOL_TOOLS,
  ...INSTANCE_TOOLS,
  ...STATUS_TOOLS,
  ...EXCHANGE_TOOLS,
  ...OPERATOR_TOOLS,
};

const CONFIGS = Object.entries(TOOLS).map(([name, tool]) => ({
  name,
  tool,
  config: {
    description: tool.about,
    annotations: tool.hints,
    inputSchema: published(tool.input, 'input'),
    outputSchema: published(tool.output, 'output'),
  },
}));

async function result(tool: Tool, written: unknown, call: Call): Promise<CallToolResult> {
  try {
    if (nestsDeeperThan(written, MAX_DEPTH)) throw new FieldError([], `the arguments nest deeper than ${MAX_DEPTH}`);
    const fields = isFields(written) ? written : {};
    const input = tool.isAction ? fields : parse(tool.input, renameFields(fields));
    // JSON leaves C1 controls and direction overrides as they are, and a host may print this text.
    const text = oneLine(JSON.stringify(await tool.run(input as never, call)));
    return { content: [{ type: 'text', text }], structuredContent: JSON.parse(text) as Fields };
  } catch (error) {
    const message = oneLine(clip(call.desk.log.secrets.redact(messageOf(error)), MAX_ERROR_LENGTH));
    const text = error instanceof QuotingError ? `${QUOTING} ${message}` : message;
    return { content: [{ type: 'text', text }], isError: true };
  }
}

/** It holds no state, so one is made for each connection or HTTP request. */
export function toolServer(callWith: (signal: AbortSignal) => Call): McpServer {
  const server = new McpServer(
    { name: 'netget', version: version() },
    { instructions: INSTRUCTIONS, capabilities: { tools: { listChanged: false } } },
  );
  for (const { name, tool, config } of CONFIGS) {
    server.registerTool(name, config, (written, context) => result(tool, written, callWith(context.mcpReq.signal)));
  }
  return server;
}
