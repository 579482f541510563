// EAPOL (IEEE 802.1X, clause 11), and the EAP that it carries (RFC 3748).
import { list, named, rest, sized, struct, text, trailing, u8, u16, wholeLength } from '../../../wire/layout.ts';
import { variant } from '../../../wire/tagged.ts';

export const MD5 = 4;

const eap = struct({
  code: named(u8, { request: 1, response: 2, success: 3, failure: 4 }),
  id: u8,
  length: wholeLength(u16),
  method: trailing(
    variant(u8, {
      identity: [1, text()],
      notification: [2, text()],
      nak: [3, list(u8)],
      md5: [MD5, struct({ value: sized(u8, rest), name: text() })],
    }),
  ),
});

export const eapol = struct({
  version: u8,
  body: variant(u8, { eap: [0, eap], start: [1, struct({})], logoff: [2, struct({})] }, sized(u16, rest)),
});
