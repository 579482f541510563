// A message as the fields of an event, and as a client prints it.
import { z } from 'zod';
import type { Fields } from '../base/json.ts';
import { clip } from '../base/text.ts';
import type { Reading } from '../stores/mail/reading.ts';
import { hidden } from './vocabulary.ts';

const BRIEF_HTML_LENGTH = 2000;

export const messageFields = {
  from: z.string(),
  to: z.string().describe('Addresses, with commas between them.'),
  subject: z.string(),
  text: z.string().describe('The plain text, decoded, with LF line ends and without the last.'),
  html: z.string(),
  attachments: z
    .array(
      z.object({
        filename: z.string(),
        content_type: z.string(),
        content_id: z.string().optional(),
        size: z.int(),
        data: z.string(),
        encoding: z.literal('base64'),
      }),
    )
    .describe('Each has filename, content_type, size, and data in base64.'),
  headers: hidden(z.record(z.string(), z.string()).describe('Decoded, by their names in lower case.')),
};

export const exampleMessage = {
  from: 'alpha@example.test',
  to: 'beta@example.test',
  subject: 'some subject',
  text: 'some text',
  html: '',
  attachments: [],
  headers: { subject: 'some subject' },
};

/** What a model is shown: no headers, no attachment's bytes, and HTML only where there is no text. */
export function briefMessage(event: Fields): Fields {
  const { headers: _, raw: __, body: ___, html, attachments, ...rest } = event as Fields & Partial<Reading>;
  return {
    ...rest,
    ...(html && !rest.text && { html: clip(html, BRIEF_HTML_LENGTH) }),
    ...(attachments?.length && { attachments: attachments.slice(0, 10).map(({ filename }) => filename) }),
  };
}

export function showMessage({ headers, text, html, attachments }: Reading): string {
  const head = ['From', 'To', 'Cc', 'Date', 'Subject'].flatMap((name) => {
    const value = headers[name.toLowerCase()];
    return value === undefined ? [] : `${name}: ${value.replace(/[\r\n]+/g, ' ')}`;
  });
  const files = attachments.map(
    ({ filename, content_type, size }) => `Attachment: ${JSON.stringify(filename)}, ${content_type}, ${size} bytes`,
  );
  return `${[...head, ...files, '', text || html].join('\n')}\n`;
}
