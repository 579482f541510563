// Messages as handlers see and write them: protobuf's JSON, with the field names of the .proto file.
import {
  type DescField,
  type DescMessage,
  fromJson,
  type JsonValue,
  type Message,
  type Registry,
  ScalarType,
  toJson,
} from '@bufbuild/protobuf';
import { isWrapperDesc } from '@bufbuild/protobuf/wkt';
import { FieldError, messageOf } from '../../../base/errors.ts';
import { type Fields, nestsDeeperThan, own, tryJson } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import { GrpcError } from '../../../kit/grpc/wire.ts';

const MAX_DEPTH = 32;
/** A model is shown this many levels of a message, and this many fields in all. */
const SHOWN_DEPTH = 4;
const SHOWN_FIELDS = 200;
const TEXTS: Record<string, string> = {
  Timestamp: '2000-01-01T00:00:00Z',
  Duration: '1s',
  FieldMask: 'name',
  Value: 'text',
};

export function describe(type: DescMessage, message: Message, registry: Registry): unknown {
  try {
    return toJson(type, message, { useProtoFieldName: true, alwaysEmitImplicit: true, registry });
  } catch (error) {
    throw new GrpcError('INVALID_ARGUMENT', clip(messageOf(error), 200));
  }
}

/** Throws a FieldError about `field` for what is not of the type. */
export function compose(type: DescMessage, written: unknown, registry: Registry, field: string): Message {
  const value = typeof written === 'string' ? (tryJson(written) ?? written) : written;
  if (nestsDeeperThan(value, MAX_DEPTH)) throw new FieldError([field], `nests over ${MAX_DEPTH} deep`);
  try {
    return fromJson(type, value as JsonValue, { registry });
  } catch (error) {
    const names = type.fields.map(({ name }) => name).join(', ');
    throw new FieldError(
      [field],
      `${clip(messageOf(error), 300)}. ${type.name} has ${names ? `the fields ${clip(names, 300)}` : 'no fields'}`,
    );
  }
}

export function scalarSchema(scalar: ScalarType): Fields {
  if (scalar === ScalarType.BYTES) return { type: 'string', contentEncoding: 'base64' };
  if (scalar === ScalarType.STRING) return { type: 'string' };
  if (scalar === ScalarType.BOOL) return { type: 'boolean' };
  return { type: scalar === ScalarType.DOUBLE || scalar === ScalarType.FLOAT ? 'number' : 'integer' };
}

/** A JSON Schema of the type, as deep as a model is shown it. */
export function schemaOf(type: DescMessage, depth = SHOWN_DEPTH, budget = { fields: SHOWN_FIELDS }): Fields {
  const known = type.typeName.startsWith('google.protobuf.') ? type.name : '';
  if (isWrapperDesc(type)) return scalarSchema(type.fields[0].scalar);
  if (Object.hasOwn(TEXTS, known)) return { type: 'string', examples: [TEXTS[known]] };
  if (known === 'Struct') return { type: 'object' };
  if (known === 'ListValue') return { type: 'array' };
  const single = ({ message, enum: choice, scalar }: DescField): Fields => {
    if (message) return schemaOf(message, depth - 1, budget);
    return choice ? { enum: choice.values.map(({ name }) => name) } : scalarSchema(scalar as ScalarType);
  };
  const whole = (field: DescField): Fields => {
    if (field.fieldKind === 'list') return { type: 'array', items: single(field) };
    return field.fieldKind === 'map' ? { type: 'object', additionalProperties: single(field) } : single(field);
  };
  const fields = type.fields.filter(
    ({ message }) => !message || (depth > 1 && budget.fields > 0 && message.typeName !== 'google.protobuf.Any'),
  );
  budget.fields -= fields.length;
  const isDue = ({ oneof, fieldKind, proto, scalar }: DescField): boolean =>
    !oneof && !proto.proto3Optional && fieldKind !== 'message' && fieldKind !== 'map' && scalar !== ScalarType.BYTES;
  return {
    type: 'object',
    properties: Object.fromEntries(
      fields.map((field) => [
        field.name,
        { ...whole(field), ...(field.oneof && field.oneof.fields[0] !== field && { isAlternative: true }) },
      ]),
    ),
    required: fields.filter(isDue).map(({ name }) => name),
  };
}

/** A message of the type for a mock to give: each field that is always there has a placeholder. */
export function sampleMessage(type: DescMessage, text?: string): Fields {
  const sample = (schema: Fields, name: string): unknown => {
    if (schema.properties) {
      const fields = Object.entries(schema.properties as Record<string, Fields>);
      return Object.fromEntries(
        fields.filter(([, one]) => !one.isAlternative).map(([key, one]) => [key, sample(one, key)]),
      );
    }
    if (schema.type === 'array') return schema.items ? [sample(schema.items as Fields, name)] : [];
    const listed = (schema.examples ?? schema.enum) as unknown[] | undefined;
    const plain = {
      string: schema.contentEncoding ? '' : (text ?? name),
      integer: 1,
      number: 1.5,
      boolean: true,
      object: {},
    };
    return listed ? listed[Math.min(1, listed.length - 1)] : own<unknown>(plain, String(schema.type));
  };
  return sample(schemaOf(type), '') as Fields;
}
