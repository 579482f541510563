// A .proto file as the descriptor that protoc would make of it, with its references still to be linked.
import { create } from '@bufbuild/protobuf';
import { protoCamelCase } from '@bufbuild/protobuf/reflect';
import * as wkt from '@bufbuild/protobuf/wkt';
import type { RunError } from '../../base/errors.ts';
import type { Source } from '../../base/source.ts';
import { Tokens } from './proto-tokens.ts';

const { FieldDescriptorProto_Label: Label, FieldDescriptorProto_Type: Type } = wkt;
const MAX_NESTING = 32;
const MAX_FIELD_NUMBER = 2 ** 29 - 1;
const SCALARS = new Map(
  'double float int64 uint64 int32 fixed64 fixed32 bool string bytes uint32 sfixed32 sfixed64 sint32 sint64'
    .split(' ')
    .map((name) => [name, Type[name.toUpperCase() as keyof typeof Type]]),
);

export type Kind = 'message' | 'enum' | 'service';

interface Placed {
  fault(problem: string): RunError;
}

export interface ProtoFile {
  descriptor: wkt.FileDescriptorProto;
  imports: (Placed & { name: string })[];
  /** Each `name` is within the file's package. */
  declared: (Placed & { name: string; kind: Kind })[];
  /** Each `scope` is too. `link` takes the full name, with its leading dot. */
  references: (Placed & { name: string; scope: string; link(name: string, kind: Kind): void })[];
}

class Parser {
  #tokens: Tokens;
  #file: ProtoFile;

  constructor(source: Source, name: string) {
    this.#tokens = new Tokens(source);
    this.#file = {
      descriptor: create(wkt.FileDescriptorProtoSchema, { name }),
      imports: [],
      declared: [],
      references: [],
    };
  }

  file(): ProtoFile {
    const tokens = this.#tokens;
    const { descriptor, imports } = this.#file;
    while (tokens.next !== undefined) {
      if (tokens.takes('message')) descriptor.messageType.push(this.#message(''));
      else if (tokens.takes('enum')) descriptor.enumType.push(this.#enum(''));
      else if (tokens.takes('service')) descriptor.service.push(this.#service());
      else if (tokens.takes('package')) descriptor.package = this.#ended(tokens.dottedName());
      else if (tokens.takes('edition')) throw tokens.fault('editions are not supported. Use syntax = "proto3"');
      else if (tokens.takes('syntax')) {
        tokens.expect('=');
        const syntax = this.#ended(tokens.text());
        if (syntax === 'proto3') descriptor.syntax = syntax;
        else if (syntax !== 'proto2') throw tokens.fault('the syntax must be proto2 or proto3');
      } else if (tokens.takes('import')) {
        if (!tokens.takes('public')) tokens.takes('weak');
        imports.push({ name: this.#ended(tokens.text()), ...this.#here() });
      } else if (!this.#skipsAside()) tokens.expect('message, enum or service');
    }
    return this.#file;
  }

  #here(): Placed {
    const { offset } = this.#tokens;
    return { fault: (problem) => this.#tokens.fault(problem, offset) };
  }

  #ended<T>(value: T): T {
    this.#tokens.expect(';');
    return value;
  }

  /** Passes over a statement that changes nothing on the wire. Extensions then travel as unknown fields. */
  #skipsAside(): boolean {
    const tokens = this.#tokens;
    if (tokens.takes('extend')) {
      tokens.dottedName();
      return Boolean(tokens.skip());
    }
    if (!['option', 'reserved', 'extensions', ';'].includes(tokens.next ?? '')) return false;
    while (!tokens.takes(';')) tokens.skip();
    return true;
  }

  /** Reads `Name { ... }`, calling `member` for each statement in it. */
  #block(kind: Kind, scope: string, member: (inner: string) => void): string {
    const name = this.#tokens.name();
    const inner = scope ? `${scope}.${name}` : name;
    if (inner.split('.').length > MAX_NESTING) throw this.#tokens.fault(`it nests more than ${MAX_NESTING} deep`);
    this.#file.declared.push({ name: inner, kind, ...this.#here() });
    this.#statements(() => member(inner));
    return name;
  }

  #statements(member: () => void): void {
    this.#tokens.expect('{');
    while (!this.#tokens.takes('}')) if (!this.#skipsAside()) member();
  }

  #refer(scope: string, name: string, link: ProtoFile['references'][number]['link']): void {
    this.#file.references.push({ scope, name, link, ...this.#here() });
  }

  /** The options in square brackets that have a plain name. */
  #options(): Map<string, string> {
    const tokens = this.#tokens;
    const options = new Map<string, string>();
    for (let more = tokens.takes('['); more; more = !tokens.takes(']')) {
      tokens.takes(',');
      const name = tokens.skip();
      while (!tokens.takes('=')) tokens.skip();
      const sign = tokens.takes('-') ? '-' : '';
      options.set(name, /^["']/.test(tokens.next ?? '') ? tokens.text() : sign + tokens.skip());
    }
    return options;
  }

  #typed(scope: string, type: string, name = '', number = 0): wkt.FieldDescriptorProto {
    const field = create(wkt.FieldDescriptorProtoSchema, {
      name,
      jsonName: name,
      number,
      label: Label.OPTIONAL,
      type: SCALARS.get(type),
    });
    if (!SCALARS.has(type))
      this.#refer(scope, type, (typeName, kind) =>
        Object.assign(field, { typeName, type: kind === 'enum' ? Type.ENUM : Type.MESSAGE }),
      );
    return field;
  }

  #field(message: wkt.DescriptorProto, scope: string): wkt.FieldDescriptorProto {
    const tokens = this.#tokens;
    const label = ['repeated', 'optional', 'required'].find((word) => tokens.takes(word));
    const type = tokens.dottedName();
    if (type === 'group') throw tokens.fault('groups are not supported. Use a message');
    const entry =
      type === 'map' && tokens.takes('<') && create(wkt.DescriptorProtoSchema, { options: { mapEntry: true } });
    if (entry) {
      entry.field.push(
        this.#typed(
          scope,
          tokens.take(/^(?:string|bool|[su]?(?:int|fixed)(?:32|64))$/, "a map's type of key"),
          'key',
          1,
        ),
      );
      tokens.expect(',');
      entry.field.push(this.#typed(scope, tokens.dottedName(), 'value', 2));
      tokens.expect('>');
    }
    const name = tokens.name();
    if (entry) {
      entry.name = `${protoCamelCase(`_${name}`)}Entry`;
      message.nestedType.push(entry);
      this.#file.declared.push({ name: `${scope}.${entry.name}`, kind: 'message', ...this.#here() });
    }
    tokens.expect('=');
    const field = this.#typed(scope, entry ? entry.name : type, name, tokens.integer());
    if (field.number < 1 || field.number > MAX_FIELD_NUMBER)
      throw tokens.fault(`${field.number} is not a field number`);
    const twin = message.field.find((other) => other.name === name || other.number === field.number);
    if (twin) throw tokens.fault(`${name} has the same ${twin.name === name ? 'name' : 'number'} as an earlier field`);
    const options = this.#ended(this.#options());
    field.jsonName = options.get('json_name') ?? protoCamelCase(name);
    field.label =
      entry || label === 'repeated' ? Label.REPEATED : label === 'required' ? Label.REQUIRED : Label.OPTIONAL;
    if (label === 'optional' && this.#file.descriptor.syntax) field.proto3Optional = true;
    if (options.has('packed'))
      field.options = create(wkt.FieldOptionsSchema, { packed: options.get('packed') === 'true' });
    if (options.has('default')) field.defaultValue = String(options.get('default'));
    message.field.push(field);
    return field;
  }

  #message(scope: string): wkt.DescriptorProto {
    const tokens = this.#tokens;
    const message = create(wkt.DescriptorProtoSchema);
    const addOneof = (name: string): number =>
      message.oneofDecl.push(create(wkt.OneofDescriptorProtoSchema, { name })) - 1;
    message.name = this.#block('message', scope, (inner) => {
      if (tokens.takes('message')) message.nestedType.push(this.#message(inner));
      else if (tokens.takes('enum')) message.enumType.push(this.#enum(inner));
      else if (tokens.takes('oneof')) {
        const oneofIndex = addOneof(tokens.name());
        this.#statements(() => Object.assign(this.#field(message, inner), { oneofIndex }));
      } else this.#field(message, inner);
    });
    // An optional field of proto3 is alone in a oneof, and those come after the real ones.
    for (const field of message.field) if (field.proto3Optional) field.oneofIndex = addOneof(`_${field.name}`);
    return message;
  }

  #enum(scope: string): wkt.EnumDescriptorProto {
    const tokens = this.#tokens;
    const value: { name: string; number: number }[] = [];
    const name = this.#block('enum', scope, () => {
      const word = tokens.name();
      tokens.expect('=');
      value.push({ name: word, number: tokens.integer() });
      if (this.#file.descriptor.syntax && value[0]?.number !== 0) throw tokens.fault("an enum's first value must be 0");
      this.#ended(this.#options());
    });
    if (value.length === 0) throw tokens.fault(`${name} has no values`);
    const hasAliases = new Set(value.map(({ number }) => number)).size < value.length;
    return create(wkt.EnumDescriptorProtoSchema, { name, value, ...(hasAliases && { options: { allowAlias: true } }) });
  }

  #service(): wkt.ServiceDescriptorProto {
    const tokens = this.#tokens;
    const service = create(wkt.ServiceDescriptorProtoSchema);
    service.name = this.#block('service', '', () => {
      tokens.expect('rpc');
      const method = create(wkt.MethodDescriptorProtoSchema, { name: tokens.name() });
      if (service.method.some(({ name }) => name === method.name))
        throw tokens.fault(`${method.name} is declared twice`);
      for (const [side, streams] of [
        ['inputType', 'clientStreaming'],
        ['outputType', 'serverStreaming'],
      ] as const) {
        if (side === 'outputType') tokens.expect('returns');
        tokens.expect('(');
        if (tokens.takes('stream')) method[streams] = true;
        const type = tokens.dottedName();
        const { fault } = this.#here();
        this.#refer('', type, (name, kind) => {
          if (kind !== 'message') throw fault(`${type} is not a message`);
          method[side] = name;
        });
        tokens.expect(')');
      }
      if (tokens.next === '{') tokens.skip();
      else tokens.expect(';');
      service.method.push(method);
    });
    return service;
  }
}

/** `name` is the one by which other files import it. */
export function parseProto(source: Source, name: string): ProtoFile {
  return new Parser(source, name).file();
}
