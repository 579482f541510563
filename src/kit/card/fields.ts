// Bytes as card people write them, and the answer to reset.
import { z } from 'zod';
import { said } from '../vocabulary.ts';

const MAX_ATR_BYTES = 33;

/** "3B:80" and "3b 80" are both 3b80. */
export function plainHex(text: string): string {
  return text.toLowerCase().replace(/[\s:]|0x/g, '');
}

export function fromHex(text: string): Buffer {
  return Buffer.from(plainHex(text), 'hex');
}

export function hexField(): z.ZodString {
  const isHex = (digits: string): boolean => digits.length % 2 === 0 && !/[^\da-f]/.test(digits);
  return z.string().refine((text) => isHex(plainHex(text)), { error: 'must be hex, two digits a byte', abort: true });
}

/** What ISO 7816-3, 8.2 has against an ATR. A reader would only call such a card mute. */
function atrProblem(atr: Buffer): string | undefined {
  if (atr[0] !== 0x3b && atr[0] !== 0x3f) return 'must start with 3b or 3f';
  if (atr.length > MAX_ATR_BYTES) return `must be at most ${MAX_ATR_BYTES} bytes`;
  let at = 1;
  let hasCheck = false;
  for (let more = true; more; ) {
    const present = (atr[at] ?? 0) >> 4;
    at += [1, 2, 4, 8].filter((bit) => present & bit).length;
    more = present >= 8;
    if (more && (atr[at] ?? 0) & 0xf) hasCheck = true;
  }
  const length = at + 1 + ((atr[1] ?? 0) & 0xf) + Number(hasCheck);
  if (atr.length !== length) return `announces ${length} bytes, and has ${atr.length}`;
  const check = atr.subarray(1, -1).reduce((sum, byte) => sum ^ byte, 0);
  return hasCheck && check !== atr.at(-1)
    ? `must end with the check byte ${Buffer.of(check).toString('hex')}`
    : undefined;
}

/** The default is what PC/SC gives a contactless card with no historical bytes. It offers T=0 and T=1. */
export const atrField = said(
  hexField()
    .superRefine((text, context) => {
      const message = atrProblem(fromHex(text));
      if (message) context.addIssue({ code: 'custom', message });
    })
    .default('3b80800101')
    .describe("The card's answer to reset, in hex."),
  /\b(?:(?:with|and)\s+)?(?:(?:the|an)\s+)?ATR\s+(?:is\s+|of\s+)?((?:[\da-f]{2})+(?:[ :](?:[\da-f]{2})+)*)\b/i,
);
