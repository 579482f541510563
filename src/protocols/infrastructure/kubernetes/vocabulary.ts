import { z } from 'zod';
import { checkedJson } from '../../../kit/json-field.ts';
import { action, hidden, Invalid, request } from '../../../kit/vocabulary.ts';
import { BUILT_IN, kindCalled, textAt } from './kinds.ts';

const texts = z.record(z.string(), z.string()).optional();

export const itemSchema = z.looseObject({
  name: z.string().optional().meta({ model: 'required' }),
  namespace: z.string().optional(),
  status: z.union([z.string(), z.record(z.string(), z.unknown())]).optional(),
  image: z.string().optional(),
  replicas: z.int().min(0).optional(),
  labels: texts,
  data: texts,
});

const send_kubernetes_error = action({
  about: 'Refuse, with a code such as 403, 404 or 409.',
  fields: {
    code: z.int().min(400).max(599),
    message: z.string(),
    reason: hidden(z.string().optional().describe('Such as AlreadyExists.')),
  },
});
const send_stored = action({ about: 'Answer from the store.', hidden: true });

const place = {
  resource: z.string().describe('In the plural, such as pods.'),
  group: hidden(z.string().describe('Such as apps. It is empty for the core group.')),
  namespace: z.string().describe('Empty for all namespaces, and for a kind that has none.'),
  name: z.string().describe('Empty for a list.'),
  subresource: hidden(z.string().describe('Empty, status or scale.')),
};
const somewhere = { resource: 'pods', group: '', namespace: 'default', name: '', subresource: '' };
const normalize = { resource: (word: string) => kindCalled(BUILT_IN, word)?.plural ?? word.toLowerCase() };

export const events = {
  kubernetes_read: request({
    about: 'A peer gets, lists or watches objects.',
    fields: {
      verb: hidden(z.enum(['get', 'list', 'watch'])),
      ...place,
      label_selector: z.string(),
      field_selector: hidden(z.string()),
    },
    example: { verb: 'list', ...somewhere, label_selector: '', field_selector: '' },
    answers: {
      send_kubernetes_objects: action({
        about: "Give all the objects of this resource. A pod's status is a word such as Running or CrashLoopBackOff.",
        fields: { items: z.array(itemSchema).describe('Each is a whole manifest, or a name with what else matters.') },
        check(given) {
          checkedJson(given, 'items');
          const nameless = given.items.findIndex((item) => !item.name && !textAt(item, 'metadata.name'));
          if (nameless >= 0) throw new Invalid(['items', nameless, 'name'], 'is required');
        },
      }),
      send_kubernetes_error,
      send_stored,
    },
    one: true,
    keys: ['resource', 'namespace'],
    normalize,
  }),
  kubernetes_write: request({
    about: 'A peer creates, changes or deletes an object.',
    fields: {
      verb: z.enum(['create', 'update', 'patch', 'apply', 'delete']),
      ...place,
      object: z.unknown().optional().describe('The object or the patch that was sent.'),
    },
    example: { verb: 'delete', ...somewhere, name: 'name' },
    answers: { accept_kubernetes_write: action({ about: 'Carry it out.' }), send_kubernetes_error },
    one: true,
    keys: ['verb', 'resource', 'namespace', 'name'],
    normalize,
  }),
  kubernetes_logs: request({
    about: "A peer reads a pod's log.",
    fields: { namespace: z.string(), name: z.string(), container: z.string() },
    example: { namespace: 'default', name: 'name', container: '' },
    answers: {
      send_kubernetes_logs: action({ about: 'Send the lines of the log.', fields: { text: z.string() } }),
      send_kubernetes_error,
      send_stored,
    },
    one: true,
    keys: ['name'],
  }),
};
