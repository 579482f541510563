// A server's schema, as its reflection service tells it.
import { type DescMethod, type FileRegistry, fromBinary } from '@bufbuild/protobuf';
import { type FileDescriptorProto, FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import { messageOf } from '../../../base/errors.ts';
import type { Channel } from '../../../kit/grpc/channel.ts';
import { loadSchema, registryOf } from '../../../kit/grpc/schema.ts';
import { GrpcError } from '../../../kit/grpc/wire.ts';
import { REFLECTION, servicesIn } from './built-in.ts';

const MAX_QUESTIONS = 1000;
const MAX_BYTES = 64 * 1024 * 1024;

interface Reply {
  messageResponse: { value?: { service?: { name: string }[]; fileDescriptorProto?: Uint8Array[] } };
}

async function reflectedBy(channel: Channel, method: DescMethod): Promise<FileRegistry> {
  const files = new Map<string, FileDescriptorProto>();
  let [questions, bytes] = [0, 0];
  const ask = async (kind: string, value: string): Promise<string[]> => {
    const reply = (await channel.unary<Reply>(method, { messageRequest: { case: kind, value } })).messageResponse.value;
    for (const encoded of reply?.fileDescriptorProto ?? []) {
      const file = fromBinary(FileDescriptorProtoSchema, encoded);
      if (!files.has(file.name)) bytes += encoded.length;
      files.set(file.name, file);
    }
    if (++questions > MAX_QUESTIONS || bytes > MAX_BYTES) throw new Error('the schema is too large');
    return (reply?.service ?? []).map(({ name }) => name);
  };
  for (const service of await ask('listServices', '')) await ask('fileContainingSymbol', service);
  const [ordered, seen] = [[] as FileDescriptorProto[], new Set<string>()];
  const add = async (name: string): Promise<void> => {
    if (seen.has(name)) return;
    seen.add(name);
    if (!files.has(name)) await ask('fileByFilename', name);
    const file = files.get(name);
    for (const other of file?.dependency ?? []) await add(other);
    if (file) ordered.push(file);
  };
  for (const name of [...files.keys()]) await add(name);
  return registryOf(ordered);
}

export async function reflectedSchema(channel: Channel): Promise<FileRegistry> {
  for (const { methods } of servicesIn(await loadSchema(undefined, false, REFLECTION))) {
    try {
      return await reflectedBy(channel, methods[0] as DescMethod);
    } catch (error) {
      if (error instanceof GrpcError && error.status === 'UNIMPLEMENTED') continue;
      throw new Error(`its reflection failed (${messageOf(error)}). Set proto_schema`);
    }
  }
  throw new Error('it has no reflection. Set proto_schema');
}
