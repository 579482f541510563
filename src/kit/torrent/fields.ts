// What the BitTorrent protocols' events, actions and parameters share.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { isStealthy } from '../../base/stealth.ts';
import { parsePeer } from '../../stores/swarms/store.ts';
import { type Address, parseTarget } from '../../transport/address.ts';
import { action } from '../vocabulary.ts';

export const SAMPLE_HASH = 'a'.repeat(40);
export const DHT_PORT = 6881;
export const MAX_PEERS = 50;

export const lowerCase = (text: string): string => text.toLowerCase();

export const hashField = z
  .string()
  .overwrite(lowerCase)
  .regex(/^[\da-f]{40}$/, 'must be 40 hex digits');

export const portField = z.int().min(1).max(65_535);

export const sendPeers = action({
  about: 'Answer with just these peers.',
  fields: {
    peers: z
      .array(z.string().refine(parsePeer, 'must be an IP address and a port, like 192.0.2.1:6881'))
      .max(MAX_PEERS)
      .describe('Each is IP:port.'),
  },
});

export const refuseRequest = action({
  about: 'Refuse.',
  fields: { reason: z.string().min(1).max(200).default('Not allowed').meta({ model: 'required' }) },
});

export const nodesField = z
  .array(z.string().refine((text) => parseTarget(text, DHT_PORT), 'must be a host and a port, like 192.0.2.1:6881'))
  .max(16)
  .default([]);

/** For `said`: `lead`, and then a list of things that each match `item`. */
export function listAfter(lead: string, item: string): [RegExp, (found: RegExpExecArray) => string[]] {
  const joint = String.raw`(?:,?\s+and\s+|,\s*)`;
  return [
    new RegExp(String.raw`\b(?:${lead})\s+(${item}(?:${joint}${item})*)`, 'i'),
    (found) => String(found[1]).split(new RegExp(joint, 'i')),
  ];
}

export const HOST_AND_PORT = String.raw`(?:[\w.-]+|\[[\da-f:]+\]):\d+`;

export function peersOf(texts: readonly string[]): Address[] {
  return texts.flatMap((text) => parsePeer(text) ?? []);
}

export function newPeerId(): Buffer {
  return Buffer.from(`${isStealthy() ? '' : '-NG0001-'}${randomBytes(10).toString('hex')}`.slice(0, 20));
}

/** A peer id is mostly random bytes, behind a few letters that name its program (BEP 20). */
export function describePeerId(id: Buffer): { peer_id: string; client: string } {
  const [client = ''] = /^-\w{6}-|^[A-Z]\d?(?:-?\d+-)+/.exec(id.toString('latin1')) ?? [];
  return { peer_id: id.toString('hex'), client };
}
