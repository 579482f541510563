import { type Fields, withoutEmpty } from '../base/json.ts';
import { pairsShape, type Shape } from './shape.ts';

/**
 * `strict` is OpenAI's: every key is required, an option is nullable, and lists have no upper bound.
 * `grammar` is llama.cpp's, as Ollama and llama-server use it: it keeps options and bounds.
 */
export type Dialect = 'strict' | 'grammar';

const JSON_TYPES = ['string', 'number', 'boolean', 'array', 'object'];

export function toJsonSchema(shape: Shape, dialect: Dialect): Fields {
  switch (shape.kind) {
    case 'enum':
      return { type: 'string', enum: shape.values };
    case 'string':
      return {
        type: 'string',
        ...(dialect === 'grammar' && withoutEmpty({ maxLength: shape.max, enum: shape.among })),
      };
    case 'integer':
      return {
        type: 'integer',
        ...(dialect === 'grammar' && shape.range && { minimum: shape.range[0], maximum: shape.range[1] }),
      };
    case 'json':
      return dialect === 'strict' ? { type: 'string' } : { anyOf: JSON_TYPES.map((type) => ({ type })) };
    case 'map':
      return toJsonSchema(pairsShape(shape.values), dialect);
    case 'union':
      return { anyOf: shape.options.map((option) => toJsonSchema(option, dialect)) };
    case 'array':
      return {
        type: 'array',
        items: toJsonSchema(shape.items, dialect),
        ...(dialect === 'grammar' && { minItems: shape.min, maxItems: shape.max }),
      };
    case 'object': {
      const properties = shape.fields.map((field) => {
        const schema = toJsonSchema(field.shape, dialect);
        return [field.name, field.optional && dialect === 'strict' ? { anyOf: [schema, { type: 'null' }] } : schema];
      });
      return {
        type: 'object',
        properties: Object.fromEntries(properties),
        required: shape.fields.filter((field) => dialect === 'strict' || !field.optional).map((field) => field.name),
        additionalProperties: false,
      };
    }
    default:
      return { type: shape.kind };
  }
}
