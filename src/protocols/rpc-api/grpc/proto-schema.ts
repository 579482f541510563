import type { FileRegistry } from '@bufbuild/protobuf';
import { z } from 'zod';
import { fromGivenSource, isFileName } from '../../../kit/given-source.ts';
import { type BuiltIn, loadSchema } from '../../../kit/grpc/schema.ts';

export const protoSchema = z.string().min(1).optional();

export function readProtoSchema(given: string | undefined, builtIn: BuiltIn): Promise<FileRegistry> {
  if (given === undefined) return loadSchema(undefined, false, builtIn);
  return fromGivenSource('proto_schema', given, (source) => loadSchema(source, isFileName(given), builtIn));
}
