// The services that come with every server: reflection in both its versions, and the health check.
import { type DescFile, type FileRegistry, toBinary } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import type { BuiltIn } from '../../../kit/grpc/schema.ts';
import type { Call } from '../../../kit/grpc/serve.ts';
import { STATUSES } from '../../../kit/grpc/wire.ts';

const REFLECTION_TEXT = `
  service ServerReflection { rpc ServerReflectionInfo(stream ServerReflectionRequest) returns (stream ServerReflectionResponse); }
  message ServerReflectionRequest {
    string host = 1;
    oneof message_request {
      string file_by_filename = 3; string file_containing_symbol = 4; ExtensionRequest file_containing_extension = 5;
      string all_extension_numbers_of_type = 6; string list_services = 7;
    }
  }
  message ExtensionRequest { string containing_type = 1; int32 extension_number = 2; }
  message ServerReflectionResponse {
    string valid_host = 1; ServerReflectionRequest original_request = 2;
    oneof message_response {
      FileDescriptorResponse file_descriptor_response = 4; ExtensionNumberResponse all_extension_numbers_response = 5;
      ListServiceResponse list_services_response = 6; ErrorResponse error_response = 7;
    }
  }
  message FileDescriptorResponse { repeated bytes file_descriptor_proto = 1; }
  message ExtensionNumberResponse { string base_type_name = 1; repeated int32 extension_number = 2; }
  message ListServiceResponse { repeated ServiceResponse service = 1; }
  message ServiceResponse { string name = 1; }
  message ErrorResponse { int32 error_code = 1; string error_message = 2; }`;

const HEALTH_TEXT = `
  service Health {
    rpc Check(HealthCheckRequest) returns (HealthCheckResponse);
    rpc Watch(HealthCheckRequest) returns (stream HealthCheckResponse);
  }
  message HealthCheckRequest { string service = 1; }
  message HealthCheckResponse {
    enum ServingStatus { UNKNOWN = 0; SERVING = 1; NOT_SERVING = 2; SERVICE_UNKNOWN = 3; }
    ServingStatus status = 1;
  }`;

function builtIn(space: string, service: string, text: string): BuiltIn {
  const name = `${space.replaceAll('.', '/')}/${space.split('.')[1]}.proto`;
  return { [`${space}.${service}`]: { name, text: `syntax = "proto3"; package ${space}; ${text}` } };
}

export const HEALTH_SERVICE = 'grpc.health.v1.Health';
export const HEALTH = builtIn('grpc.health.v1', 'Health', HEALTH_TEXT);
export const REFLECTION = {
  ...builtIn('grpc.reflection.v1', 'ServerReflection', REFLECTION_TEXT),
  ...builtIn('grpc.reflection.v1alpha', 'ServerReflection', REFLECTION_TEXT),
};

export function servicesIn(registry: FileRegistry): DescFile['services'] {
  return [...registry.files].flatMap(({ services }) => services);
}

/** Those that the operator's schema is about. */
export function ownServices(registry: FileRegistry): DescFile['services'] {
  return servicesIn(registry).filter(({ typeName }) => !(typeName in REFLECTION) && typeName !== HEALTH_SERVICE);
}

function withImports(file: DescFile, found = new Set<DescFile>()): Set<DescFile> {
  if (!found.has(file)) for (const other of found.add(file) && file.dependencies) withImports(other, found);
  return found;
}

interface Question {
  host: string;
  messageRequest: { case?: string; value?: unknown };
}

function answerTo({ case: kind, value }: Question['messageRequest'], registry: FileRegistry): object {
  const name = String(value);
  if (kind === 'listServices')
    return {
      case: 'listServicesResponse',
      value: { service: servicesIn(registry).map(({ typeName }) => ({ name: typeName })) },
    };
  if (kind === 'allExtensionNumbersOfType' && registry.getMessage(name))
    return { case: 'allExtensionNumbersResponse', value: { baseTypeName: name } };
  const cut = name.lastIndexOf('.');
  const parent = registry.get(name.slice(0, cut));
  const members = parent?.kind === 'service' ? parent.methods : parent?.kind === 'message' ? parent.fields : [];
  const symbol = registry.get(name) ?? (members.some((one) => one.name === name.slice(cut + 1)) ? parent : undefined);
  const file = kind === 'fileByFilename' ? registry.getFile(name) : kind === 'fileContainingSymbol' && symbol?.file;
  if (!file)
    return { case: 'errorResponse', value: { errorCode: STATUSES.indexOf('NOT_FOUND'), errorMessage: 'not found' } };
  const fileDescriptorProto = [...withImports(file)].map(({ proto }) => toBinary(FileDescriptorProtoSchema, proto));
  return { case: 'fileDescriptorResponse', value: { fileDescriptorProto } };
}

/** Each question is answered as it comes, since a client waits for that before it ends its stream. */
export async function reflect(call: Call, registry: FileRegistry): Promise<void> {
  for await (const request of call.requests<Question>()) {
    call.send({
      validHost: request.host,
      originalRequest: request,
      messageResponse: answerTo(request.messageRequest, registry),
    });
  }
}
