import { struct, u32 } from '../../../wire/layout.ts';

/** Seconds since 1900 (RFC 868). */
export const timeReply = struct({ seconds: u32 });
