import type { Engine } from '../engine/engine.ts';
import { formatAddress } from '../transport/address.ts';

const READY_FILE_VERSION = 1;

export function readyFile({ servers, clients }: Engine, urls: { mcp_url?: string; metrics_url?: string }): string {
  return `${JSON.stringify({
    version: READY_FILE_VERSION,
    pid: process.pid,
    servers: servers.map(({ id, protocol, address }) => ({
      id,
      protocol,
      host: address.host,
      port: address.port,
      address: formatAddress(address),
      status: 'running',
    })),
    clients: clients.map(({ id, protocol, address }) => ({
      id,
      protocol,
      remote_addr: formatAddress(address),
      status: 'connected',
    })),
    ...urls,
  })}\n`;
}
