// What a client can be told to do, and what it reports.
import { z } from 'zod';
import { apiClientParams, bearerParam } from '../../../kit/api-client.ts';
import { heard } from '../../../kit/client.ts';
import { checkedJson, jsonField, settleJson } from '../../../kit/json-field.ts';
import { action, hidden, Invalid } from '../../../kit/vocabulary.ts';

/** The remote_addr that stands for the kubeconfig's own server. */
export const OWN_SERVER = 'kubeconfig';

export const params = {
  kubeconfig: z
    .string()
    .optional()
    .describe(`A file's name, or its text. With a remote_addr of "${OWN_SERVER}", its server is the address.`),
  context: z.string().optional().describe("The kubeconfig's context, in place of its current one."),
  namespace: z.string().optional().describe("For steps that name none. Without it, the context's, or default."),
  bearer_token: bearerParam,
  ...apiClientParams,
};

const about = { resource: z.string(), name: z.string().describe('Empty for a list.') };
export const events = {
  kubernetes_connected: heard({
    about: 'The client has connected.',
    fields: { server: z.string(), namespace: z.string() },
    example: { server: 'https://127.0.0.1:6443', namespace: 'default' },
    opening: true,
  }),
  kubernetes_response_received: heard({
    about: 'The server answered. Each object of a manifest is an event.',
    fields: {
      ...about,
      status_code: z.int(),
      text: z.string().describe('The answer as the client prints it.'),
      objects: hidden(z.array(z.unknown())),
    },
    example: { resource: 'pods', name: '', status_code: 200, text: 'text', objects: [] },
    keys: ['resource', 'status_code'],
  }),
  kubernetes_watch_event: heard({
    about: 'A watched object was added, modified or deleted.',
    fields: {
      change: z.string().describe('ADDED, MODIFIED, DELETED or ERROR.'),
      ...about,
      object: hidden(z.unknown()),
    },
    example: { change: 'ADDED', resource: 'pods', name: 'name', object: {} },
    keys: ['change', 'resource', 'name'],
  }),
};

const resource = z.string().min(1).describe('As kubectl takes it: pods, deploy, widgets.example.com.');
const name = z.string().min(1);
const namespace = z.string().optional();
const some = {
  resource,
  name: z.string().optional(),
  namespace,
  label_selector: z.string().optional(),
  all_namespaces: z.boolean().optional(),
};
const manifests = {
  manifest: z
    .union([z.string(), z.record(z.string(), z.unknown()), z.array(z.unknown())])
    .describe('YAML or JSON text, an object, or a list of objects.'),
  namespace: hidden(namespace.describe('For objects that name none.')),
};

export const actions = {
  get_objects: action({
    about: 'List objects, or get the one with a name.',
    fields: {
      ...some,
      field_selector: hidden(z.string().optional()),
      output: z.enum(['table', 'json', 'yaml']).optional(),
    },
  }),
  apply_objects: action({
    about: 'Create or change the objects of a YAML manifest.',
    fields: { ...manifests, force: hidden(z.boolean().optional().describe('Take over the fields of other managers.')) },
  }),
  create_objects: action({ about: 'Create objects, which must be new.', fields: manifests, hidden: true }),
  patch_object: action({
    about: 'Change some fields of an object, with a JSON object.',
    fields: {
      resource,
      name,
      namespace,
      ...jsonField('patch', 'An object is a merge patch, and a list is a JSON Patch.', { isRequired: true }),
      strategic: hidden(z.boolean().optional().describe('Merge lists such as containers by their keys.')),
    },
    check(step) {
      if (typeof (checkedJson(step, 'patch') ?? '') !== 'object')
        throw new Invalid(['patch'], 'must be an object or a list');
    },
    settle: settleJson('patch'),
  }),
  scale_object: action({
    about: 'Set the number of replicas.',
    fields: { resource, name, namespace, replicas: z.int().min(0) },
  }),
  delete_object: action({ about: 'Delete an object.', fields: { resource, name, namespace } }),
  read_logs: action({
    about: "Read a pod's log.",
    fields: { name, namespace, container: z.string().optional(), tail_lines: z.int().min(0).optional() },
  }),
  watch_objects: action({
    about: 'Print objects and then their changes, for a time.',
    fields: {
      ...some,
      seconds: z.int().min(1).max(86_400).default(60),
      count: hidden(z.int().min(1).optional().describe('Stop after this many events.')),
    },
  }),
};
