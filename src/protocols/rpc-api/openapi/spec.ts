// An OpenAPI 3.0 or 3.1 document as the operations that both roles work with.
import { z } from 'zod';
import { FieldError, RunError } from '../../../base/errors.ts';
import { type Fields, isFields, valueAt } from '../../../base/json.ts';
import { valueDocument } from '../../../base/source-documents.ts';
import { mediaType } from '../../../kit/api-message.ts';
import { fromGivenSource, isFileName } from '../../../kit/given-source.ts';
import { TOKEN } from '../../../kit/http-message.ts';
import { fieldsOf, listOf, viewOf } from '../../../kit/schema-view.ts';
import { Documents, soleDocument } from './documents.ts';

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace'];
const PLACES = ['path', 'query', 'header', 'cookie'] as const;
const PATH_FIELDS = /^(?:x-.*|summary|description|servers|parameters)$/;
/** The specification has these ignored as parameters. */
const RESERVED_HEADERS = /^(?:accept|content-type|authorization)$/i;

export const specParam = z
  .union([z.string(), z.record(z.string(), z.unknown())], "must be a file's name, or the spec as text or an object")
  .optional();

export interface Media {
  type: string;
  schema: unknown;
  /** By name. A lone `example` has an empty one. */
  examples: Map<string, unknown>;
}

export interface Parameter extends Omit<Media, 'type'> {
  name: string;
  place: (typeof PLACES)[number];
  isRequired: boolean;
  /** Or `json`, for one that has `content`. */
  style: string;
  explodes: boolean;
}

export interface Reply {
  /** Such as 200, 4XX or default. */
  status: string;
  content: Media[];
  headers: Parameter[];
}

/** Where a credential travels. `scheme` is that of an Authorization header. */
export interface Credential {
  place: string;
  name: string;
  scheme?: string;
}

export interface Operation {
  id: string;
  method: string;
  template: string;
  summary: string;
  parameters: Parameter[];
  body: { isRequired: boolean; content: Media[] };
  replies: Reply[];
  /** A request needs every credential of one of these, if there are any. */
  security: Credential[][];
}

export interface Spec {
  title: string;
  version: string;
  isOpenApi30: boolean;
  /** The path of its first server, with no slash at its end. */
  base: string;
  operations: Operation[];
  documents: Documents;
}

export function isJsonType(type: string): boolean {
  return /^application\/(?:.*\+)?json$/.test(type);
}

/** For the planner. */
export function briefingOf(spec: Spec | undefined): string[] {
  return (spec?.operations ?? []).map(({ id, method, template, parameters, body }) => {
    const query = parameters.filter(({ place }) => place === 'query').map(({ name }) => name);
    const fields = spec ? Object.keys(viewOf(body.content[0]?.schema, spec.documents.follow).properties) : [];
    const parts = [
      `${method} ${template}`,
      query[0] && `query ${query.join(', ')}`,
      fields[0] && `body ${fields.join(', ')}`,
    ];
    return `Operation ${id}: ${parts.filter(Boolean).join('; ')}.`;
  });
}

export function namesIn(template: string): string[] {
  return [...template.matchAll(/\{([^{}]*)\}/g)].map((found) => String(found[1]));
}

function described(documents: Documents, holder: Fields): Omit<Media, 'type'> {
  const { schema, example } = holder;
  if (schema !== undefined && !isFields(schema) && typeof schema !== 'boolean')
    throw documents.fault(holder, ['schema'], 'schema must be an object');
  const named = documents.part(holder, 'examples');
  const examples = Object.keys(named).map((name): [string, unknown] => [name, documents.part(named, name).value]);
  return {
    schema,
    examples: new Map([['', example] as const, ...examples].filter(([, value]) => value !== undefined)),
  };
}

function contentOf(documents: Documents, holder: Fields): Media[] {
  const content = documents.part(holder, 'content');
  return Object.keys(content).map((type) => {
    if (!/^[\w*.+-]+\/[\w*.+-]+$/.test(mediaType(type)))
      throw documents.fault(content, [type], `${type} is no media type`);
    return { type: mediaType(type), ...described(documents, documents.part(content, type)) };
  });
}

function parameterOf(documents: Documents, given: Fields, { name, in: where } = given): Parameter {
  const place = PLACES.find((one) => one === where);
  if (typeof name !== 'string') throw documents.fault(given, ['name'], 'a parameter needs a name');
  if (!place) throw documents.fault(given, ['in'], `"in" must be ${PLACES.join(', ')}`);
  if (place === 'header' && !TOKEN.test(name)) throw documents.fault(given, ['name'], `"${name}" is no header name`);
  const [media] = contentOf(documents, given);
  const usual = place === 'query' || place === 'cookie' ? 'form' : 'simple';
  const style = media && isJsonType(media.type) ? 'json' : typeof given.style === 'string' ? given.style : usual;
  const isRequired = given.required === true || place === 'path';
  const explodes = typeof given.explode === 'boolean' ? given.explode : style === 'form';
  return { ...(media ?? described(documents, given)), name, place, isRequired, style, explodes };
}

function parametersOf(documents: Documents, template: string, holders: Fields[]): Parameter[] {
  const names = namesIn(template);
  const undeclared = names.map((name) => ({ name, in: 'path' }));
  const all = [...undeclared, ...holders.flatMap((holder) => documents.parts(holder, 'parameters'))].map((given) => {
    const parameter = parameterOf(documents, given);
    if (parameter.place === 'path' && !names.includes(parameter.name))
      throw documents.fault(given, ['name'], `${template} has no {${parameter.name}}`);
    return [`${parameter.place} ${parameter.name}`, parameter] as const;
  });
  return [...new Map(all).values()].filter(({ place, name }) => place !== 'header' || !RESERVED_HEADERS.test(name));
}

function repliesOf(documents: Documents, operation: Fields): Reply[] {
  const responses = documents.part(operation, 'responses');
  return Object.keys(responses)
    .filter((status) => !status.startsWith('x-'))
    .map((status) => {
      if (!/^(?:[1-5](?:\d\d|xx)|default)$/i.test(status))
        throw documents.fault(responses, [status], `"${status}" must be a status such as 200, 4XX or default`);
      const response = documents.part(responses, status);
      const headers = documents.part(response, 'headers');
      return {
        status: status.replace(/xx/, 'XX'),
        content: contentOf(documents, response),
        headers: Object.keys(headers)
          .filter((name) => !/^content-(?:type|encoding)$/i.test(name))
          .map((name) => parameterOf(documents, documents.part(headers, name), { name, in: 'header' })),
      };
    });
}

function securityOf(documents: Documents, root: Fields, operation: Fields): Credential[][] {
  const schemes = documents.part(documents.part(root, 'components'), 'securitySchemes');
  return documents.parts(operation.security ? operation : root, 'security').map((requirement) =>
    Object.keys(requirement).flatMap((key): Credential[] => {
      if (!Object.hasOwn(schemes, key)) throw documents.fault(requirement, [key], `securitySchemes has no ${key}`);
      const { type, name, in: place, scheme } = documents.part(schemes, key);
      if (type === 'apiKey' && typeof name === 'string' && typeof place === 'string') return [{ place, name }];
      const word = typeof scheme === 'string' && TOKEN.test(scheme) ? scheme.toLowerCase() : 'bearer';
      return type === 'mutualTLS' ? [] : [{ place: 'header', name: 'authorization', scheme: word }];
    }),
  );
}

function operationsOf(documents: Documents, root: Fields): Operation[] {
  const paths = documents.part(root, 'paths');
  const operations = new Map<string, Operation>();
  for (const template of Object.keys(paths).filter((key) => !key.startsWith('x-'))) {
    if (!template.startsWith('/')) throw documents.fault(paths, [template], `the path ${template} must start with /`);
    const item = documents.part(paths, template);
    for (const key of Object.keys(item).filter((one) => !PATH_FIELDS.test(one))) {
      if (!METHODS.includes(key))
        throw documents.fault(item, [key], `"${key}" is no method. Known: ${METHODS.join(', ')}`);
      const [operation, method] = [documents.part(item, key), key.toUpperCase()];
      const { operationId: id = `${method} ${template}`, summary } = operation;
      if (typeof id !== 'string') throw documents.fault(operation, ['operationId'], 'operationId must be text');
      if (operations.has(id)) throw documents.fault(operation, ['operationId'], `operationId ${id} is used twice`);
      const body = documents.part(operation, 'requestBody');
      operations.set(id, {
        id,
        method,
        template,
        summary: typeof summary === 'string' ? summary : '',
        parameters: parametersOf(documents, template, [item, operation]),
        body: { isRequired: body.required === true, content: contentOf(documents, body) },
        replies: repliesOf(documents, operation),
        security: securityOf(documents, root, operation),
      });
    }
  }
  return [...operations.values()];
}

function baseOf(root: Fields): string {
  const { url, variables } = fieldsOf(listOf(root.servers)[0]);
  const whole = (typeof url === 'string' ? url : '').replace(/\{([^{}]*)\}/g, (_, name: string) =>
    textOf(valueAt(variables, [name, 'default'])),
  );
  const steps = whole.replace(/^[^/]*\/\/[^/]*|[?#].*/gs, '').split('/');
  return steps.flatMap((step) => (step === '' || step === '.' ? [] : `/${step}`)).join('');
}

function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

export function specOf(documents: Documents): Spec {
  const root = fieldsOf(documents.root);
  if (root.swagger) throw documents.fault(root, ['swagger'], 'this is Swagger 2.0. Convert it to OpenAPI 3.0 or 3.1');
  const minor = root.openapi === 3 ? '0' : /^3\.([01])(?:\.|$)/.exec(textOf(root.openapi))?.[1];
  if (!minor) throw documents.fault(root, ['openapi'], 'a spec needs "openapi" with a version of 3.0.x or 3.1.x');
  if (!root.paths) throw documents.fault(root, ['paths'], 'the spec has no "paths"');
  const { title, version } = documents.part(root, 'info');
  const operations = operationsOf(documents, root);
  return {
    title: textOf(title),
    version: textOf(version),
    isOpenApi30: minor === '0',
    base: baseOf(root),
    operations,
    documents,
  };
}

/** Has `use` take the spec in the parameter `name`, on which every fault is blamed. */
export async function withSpec<T>(
  name: string,
  given: string | Fields,
  use: (spec: Spec) => T | Promise<T>,
): Promise<T> {
  if (typeof given === 'string') {
    if (/^https?:\/\/\S+$/.test(given))
      throw new FieldError([name], 'is a URL, and none is fetched. Save it to a file');
    return fromGivenSource(name, given, async (source) =>
      use(specOf(await Documents.load(await soleDocument(source), isFileName(given) ? given : undefined))),
    );
  }
  try {
    return await use(specOf(await Documents.load(valueDocument(name, structuredClone(given)))));
  } catch (error) {
    throw error instanceof RunError ? new FieldError([name], error.message) : error;
  }
}
