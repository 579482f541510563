import { z } from 'zod';
import { fileEvents } from '../../../kit/files/vocabulary.ts';
import { loginGate, loginParams } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import type { FileStore } from '../../../stores/tree/store.ts';

export const DEFAULT_SHARE = 'share';
export const shareName = z.string().regex(/^[^\\/\p{Cc}]{1,80}$/u, 'must be one name of up to 80 characters');

export const events = { ...fileEvents, smb_login: { ...loginGate, always: true } };

export const params = {
  ...loginParams,
  share: shareName
    .optional()
    .describe(`The share's name. Without it any name will do, and "${DEFAULT_SHARE}" is listed.`),
  require_signing: z.boolean().default(false).describe('Refuse guests, and messages that are not signed.'),
};

export type SmbPeer = Peer<typeof events, ParamsOf<typeof params>, FileStore>;
