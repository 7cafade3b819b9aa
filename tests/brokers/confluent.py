"""Writes or reads payloads with Confluent's own serializers, which so judge ours.

It takes one request in JSON on standard input, and prints a list of strings in JSON. tests/harness/registry.go
describes both. A value is a Python expression, or for Protobuf it is in the text format, so that every type is exact.
"""

import base64
import datetime
import decimal
import json
import pathlib
import sys
import tempfile
import uuid

from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.serialization import MessageField, SerializationContext

NAMING = {"subject.name.strategy": topic_subject_name_strategy}
LATEST = NAMING | {"auto.register.schemas": False, "use.latest.version": True}


def evaluate(expression):
    return eval(expression, {"datetime": datetime, "Decimal": decimal.Decimal, "UUID": uuid.UUID})


def avro(registry, request):
    from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer

    return evaluate, AvroSerializer(registry, conf=LATEST), AvroDeserializer(registry, conf=NAMING), repr


def json_schema(registry, request):
    from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer

    reader = JSONDeserializer(None, schema_registry_client=registry, conf=NAMING)
    return evaluate, JSONSerializer(None, registry, conf=LATEST), reader, repr


def protobuf(registry, request):
    from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
    from google.protobuf import text_format

    message = message_class(request["Files"], request["Message"])
    return (
        lambda text: text_format.Parse(text, message()),
        ProtobufSerializer(message, registry, NAMING),
        ProtobufDeserializer(message, NAMING, registry),
        lambda value: text_format.MessageToString(value, as_one_line=True, as_utf8=True, print_unknown_fields=True),
    )


def message_class(files, name):
    """Compiles files with protoc. What they import from Google and Confluent is as the client defines it."""
    from confluent_kafka.schema_registry.common import protobuf as client
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    from grpc_tools import protoc

    built_in = {module.DESCRIPTOR.name: module.DESCRIPTOR for key, module in vars(client).items() if key.endswith("_pb2")}
    known = descriptor_pb2.FileDescriptorSet(
        file=[descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb) for file in built_in.values()])
    with tempfile.TemporaryDirectory() as scratch:
        directory = pathlib.Path(scratch)
        (directory / "known").write_bytes(known.SerializeToString())
        for path, text in files.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_text(text, encoding="utf-8")
        if protoc.main(["protoc", f"-I{directory}", f"--descriptor_set_in={directory}/known", f"-o{directory}/compiled", *files]):
            sys.exit("protoc failed")
        compiled = descriptor_pb2.FileDescriptorSet.FromString((directory / "compiled").read_bytes())
    pool = descriptor_pool.Default()
    for file in compiled.file:
        pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def main():
    request = json.load(sys.stdin.buffer)
    registry = SchemaRegistryClient({"url": request["URL"]})
    parse, serialize, deserialize, spell = {"AVRO": avro, "JSON": json_schema, "PROTOBUF": protobuf}[request["Type"]](registry, request)
    context = SerializationContext(request["Topic"], MessageField.VALUE)
    written = [base64.b64encode(serialize(parse(value), context)).decode() for value in request["Write"] or []]
    read = [spell(deserialize(base64.b64decode(payload), context)) for payload in request["Read"] or []]
    json.dump(written + read, sys.stdout)


main()
