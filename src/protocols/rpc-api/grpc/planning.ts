// What the planner, and the check of a document, are told of a schema.
import { create, type DescMessage, type DescMethod, type FileRegistry, type ScalarType } from '@bufbuild/protobuf';
import { type Fields, leavesOf } from '../../../base/json.ts';
import { choices } from '../../../base/suggest.ts';
import { type Example, rule } from '../../../kit/about.ts';
import type { ServerDefinition } from '../../../kit/server.ts';
import { ownServices, servicesIn } from './built-in.ts';
import { compose, describe, sampleMessage, scalarSchema } from './json.ts';

const MAX_EXAMPLE_LENGTH = 300;

/** A method in one line, for the planner. */
function signatureOf({ name, input, output, methodKind }: DescMethod): string {
  const shown = (type: DescMessage): string =>
    `{${type.fields.map((field) => `${field.name}: ${field.fieldKind === 'list' ? 'list of ' : ''}${field.message?.name ?? field.enum?.name ?? scalarSchema(field.scalar as ScalarType).type}`).join(', ')}}`;
  const [takes, gives] = [/client|bidi/, /server|bidi/].map((side) => (side.test(methodKind) ? 'a stream of ' : ''));
  return `${name} takes ${takes}${shown(input)} and gives ${gives}${shown(output)}`;
}

function ownMethods(registry: FileRegistry): DescMethod[] {
  return ownServices(registry).flatMap(({ methods }) => methods);
}

export function briefingOf(registry: FileRegistry): string[] {
  return ownMethods(registry).map((method) => `Method ${signatureOf(method)}.`);
}

/** A small model copies an example's field names, so they have to be the schema's own. */
export function examplesFrom(registry: FileRegistry): Example[] {
  const methods = ownMethods(registry);
  const saying = methods
    .map(({ name, output }) => ({ name, message: sampleMessage(output, 'first text') }))
    .find(
      ({ message }) => leavesOf(message).includes('first text') && JSON.stringify(message).length < MAX_EXAMPLE_LENGTH,
    );
  if (!saying) return [];
  const { name: method, message } = saying;
  const examples: [string, Parameters<typeof rule>[2]][] = [
    [`${method} is not found`, { type: 'send_grpc_status', code: 'NOT_FOUND', message: 'not found' }],
    [`${method} answers "first text"`, { type: 'send_grpc_message', message: JSON.stringify(message) }],
  ];
  return examples.map(([sentence, action]) => ({
    server: { sentence: `gRPC server where ${sentence}`, event_handlers: [rule('grpc_request', { method }, action)] },
  }));
}

export function sampleCall(
  registry: FileRegistry,
  { method: name, service }: Fields,
): ReturnType<NonNullable<ServerDefinition['sample']>> {
  const all = servicesIn(registry).filter(({ typeName }) => (service ?? typeName) === typeName);
  if (all.length === 0)
    throw new Error(
      `there is no service ${service}. ${choices(
        String(service),
        servicesIn(registry).map(({ typeName }) => typeName),
      )}`,
    );
  if (name === undefined) return {};
  const [method, other] = all.flatMap(({ methods }) => methods).filter((one) => one.name === name);
  if (!method)
    throw new Error(
      `there is no method ${name}. ${choices(
        String(name),
        ownMethods(registry).map((one) => one.name),
      )}`,
    );
  const request = describe(method.input, create(method.input), registry);
  return {
    fields: { service: method.parent.typeName, kind: method.methodKind, request, requests: [request] },
    check(step) {
      // Where two services have the method, the rule may be meant for either.
      if (step.type === 'send_grpc_message' && !other) compose(method.output, step.message, registry, 'message');
    },
  };
}
