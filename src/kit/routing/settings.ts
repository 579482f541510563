// Startup parameters that several routing protocols have.
import { z } from 'zod';
import { ipv4Field } from '../address-fields.ts';
import { said } from '../vocabulary.ts';

/** Words that make what follows another router's, as in "refuse AS 65002". */
export const NOT_ANOTHERS = String.raw`(?<!\b(?:for|unless|if|when|refus\w*|reject\w*|accept\w*|allow\w*|den(?:y|ies)|block\w*|ignor\w*|only|from|except|but|not|to|through|via|prepend\w*|remote|or|(?:peer|neighbou?r)(?:s|ing)?(?: with| in)?|routers? with|whose)[ -](?:the )?)`;

export function routerIdParam(about: string): z.ZodOptional<z.ZodString> {
  return said(
    ipv4Field
      .refine((id) => id !== '0.0.0.0', 'must not be 0.0.0.0')
      .optional()
      .describe(about),
    new RegExp(String.raw`${NOT_ANOTHERS}\brouter[ _-]?id:? (\d[\d.]*\d)`, 'i'),
  );
}

/** How a sentence gives a time: "hello interval 5", "hello every 5 seconds" or "5 s hellos". */
export function saidSeconds<T extends z.ZodType>(schema: T, word: string): T {
  const unit = String.raw`[ -]?s(?:ec(?:ond)?s?)?\b`;
  const name = `${word}s?(?:[ _-](?:interval|timer?))?`;
  return said(
    schema,
    new RegExp(
      String.raw`\b${name}:? (?:of |every )?(\d+)(?:${unit}|(?![\w/]|\.\d| min))|\b(\d+)${unit} ${name}\b`,
      'i',
    ),
    (found) => Number(found[1] ?? found[2]),
  );
}

export function saidNetwork<T extends z.ZodType>(schema: T): T {
  return said(
    schema,
    /\b(?:(point[ -]to[ -]point|p2p|ptp)|broadcast(?! \d| routes?))(?: (?:network|link|mode))?\b/i,
    (found) => (found[1] ? 'point-to-point' : 'broadcast'),
  );
}

export const network = z.enum(['broadcast', 'point-to-point']);

export function priorityParam(most: number, usual: number): z.ZodDefault<z.ZodInt> {
  return said(
    z.int().min(0).max(most).default(usual).describe('The router with the highest speaks for a broadcast network.'),
    /\bpriority (?:of )?(\d+)/i,
  );
}

export const costParam = said(
  z.int().min(1).max(65_535).default(10).describe('The cost of the interface.'),
  /\b(?:interface|link) (?:cost|metric) (?:of )?(\d+)/i,
);
