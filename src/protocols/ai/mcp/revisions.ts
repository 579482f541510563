// What MCP's revisions differ in, for both roles.

/** Those that open with `initialize`, the newest first. */
export const HANDSHAKE_REVISIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];
/** It has no handshake: each request names the revision in its `_meta`. */
export const STATELESS_REVISION = '2026-07-28';
export const UNSUPPORTED_REVISION = -32_022;
export const RESOURCE_NOT_FOUND = -32_002;

export const META = {
  revision: 'io.modelcontextprotocol/protocolVersion',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  client: 'io.modelcontextprotocol/clientInfo',
  server: 'io.modelcontextprotocol/serverInfo',
};
