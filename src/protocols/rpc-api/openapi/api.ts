// A spec as a server uses it: with its routes, its validators and its collections.

import { messageOf } from '../../../base/errors.ts';
import type { Side, Validator } from '../../../kit/json-schema.ts';
import type { Follow } from '../../../kit/schema-view.ts';
import { rounded } from './long-integers.ts';
import { type Role, rolesOf } from './resources.ts';
import { type Route, routesOf } from './routes.ts';
import type { Operation, Spec } from './spec.ts';

export interface Api extends Spec {
  follow: Follow;
  routes: Route[];
  roles: Map<Operation, Role>;
  /** What is wrong with a value, or undefined. */
  problemWith(value: unknown, schema: unknown, side: Side): string | undefined;
  /** For the operator: what the spec asks for and is not checked. */
  warnings: string[];
}

/** Every schema is checked here, so that a bad one is found before a request meets it. */
export async function apiOf(spec: Spec): Promise<Api> {
  const { Schemas } = await import('../../../kit/json-schema.ts');
  const { documents, operations, isOpenApi30 } = spec;
  const { follow } = documents;
  const warnings = new Set<string>();
  const schemas = new Schemas({
    follow,
    isOpenApi30,
    blame: (schema, path, problem) => documents.fault(schema, path, problem),
    unchecked: (schema, problem) =>
      warnings.add(messageOf(documents.fault(schema, ['pattern'], `${problem}, so it is not checked`))),
  });
  const validatorOf = (schema: unknown, side: Side): Validator => schemas.validator(schema, side);
  for (const { parameters, body, replies } of operations) {
    for (const { schema } of [...parameters, ...body.content]) validatorOf(schema, 'request');
    for (const { schema } of replies.flatMap(({ content, headers }) => [...content, ...headers]))
      validatorOf(schema, 'response');
  }
  return {
    ...spec,
    follow,
    routes: routesOf(operations),
    roles: rolesOf(operations, follow),
    problemWith: (value, schema, side) => validatorOf(schema, side)(rounded(value)),
    warnings: [...warnings],
  };
}
