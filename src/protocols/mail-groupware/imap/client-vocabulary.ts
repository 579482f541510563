import { z } from 'zod';
import { heard } from '../../../kit/client.ts';
import { briefMessage, exampleMessage, messageFields } from '../../../kit/mail-message.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { draftSchema } from '../../../stores/mail/draft.ts';
import { MAX_NUMBER } from './syntax.ts';

const mailbox = z.string().min(1).max(1000);
const message_id = z.int().min(1).max(MAX_NUMBER).describe("The message's number, from 1.");
/** Text that goes into a command as it is. */
const line = z
  .string()
  .trim()
  .max(8000)
  .regex(/^\P{Cc}+$/u, 'must be one line')
  .refine((text) => !text.endsWith('}'), 'must not announce a literal. Put text in quotes');
const { date: _, ...written } = draftSchema.shape;

export const actions = {
  select_mailbox: action({ about: 'Open a mailbox.', fields: { mailbox } }),
  search_messages: action({
    about: 'Find messages by IMAP criteria, such as ALL, UNSEEN or SUBJECT "text".',
    fields: { criteria: line },
  }),
  fetch_message: action({
    about: 'Read a message, without marking it read.',
    fields: { message_id, parts: hidden(line.optional().describe('FETCH items. The default is BODY.PEEK[].')) },
  }),
  mark_as_read: action({ about: 'Mark a message read.', fields: { message_id } }),
  mark_as_unread: action({ about: 'Mark a message unread.', fields: { message_id } }),
  delete_message: action({ about: 'Delete a message. The others keep their numbers.', fields: { message_id } }),
  list_mailboxes: action({ about: 'List the mailboxes.' }),
  append_message: action({ about: 'Upload a message to a mailbox.', fields: { mailbox, ...written } }),
  send_imap_command: action({
    about: 'Send any other command, without its tag.',
    fields: {
      command: line.refine(
        (text) => !/^(?:STARTTLS|AUTHENTICATE|LOGIN|IDLE|COMPRESS)\b/i.test(text),
        'cannot be a step',
      ),
    },
    hidden: true,
  }),
};

export const events = {
  imap_connected: heard({
    about: 'The client has connected, and logged in if it has a username.',
    fields: { remote_addr: z.string(), capabilities: hidden(z.array(z.string())) },
    example: { remote_addr: '127.0.0.1:143', capabilities: ['IMAP4rev1'] },
    opening: true,
  }),
  imap_mailbox_selected: heard({
    about: 'A mailbox is open.',
    fields: { mailbox: z.string(), exists: z.int().describe('How many messages it has.'), recent: z.int() },
    example: { mailbox: 'INBOX', exists: 2, recent: 0 },
    keys: ['mailbox'],
  }),
  imap_search_results: heard({
    about: 'A search is done.',
    fields: { message_ids: z.array(z.int()) },
    example: { message_ids: [1, 2] },
  }),
  imap_message_fetched: heard({
    about: 'A message has come.',
    fields: {
      message_id: z.string(),
      ...messageFields,
      body: hidden(z.string().describe('The text, or else the HTML.')),
    },
    example: { message_id: '1', ...exampleMessage, body: exampleMessage.text },
    keys: ['subject', 'from'],
    caseless: ['headers'],
    brief: briefMessage,
  }),
  imap_mailboxes_listed: heard({
    about: 'The server listed its mailboxes.',
    fields: { mailboxes: z.array(z.string()) },
    example: { mailboxes: ['INBOX'] },
  }),
  imap_command_completed: heard({
    about: 'Any other step is done, or the server refused a step.',
    fields: { action: z.string(), success: z.boolean(), response: z.string() },
    example: { action: 'mark_as_read', success: true, response: 'OK STORE completed' },
    keys: ['action', 'success'],
  }),
};
