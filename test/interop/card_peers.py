"""Independent peers for the nfc protocol."""
import json, socket, struct, sys
import ndef


def describe(records):
    for record in records:
        if isinstance(record, ndef.UriRecord):
            yield {'uri': record.iri}
        elif isinstance(record, ndef.TextRecord):
            yield {'text': record.text, 'language': record.language}
        else:
            yield {'type': record.type, 'id': record.name, 'hex': bytes(record.data).hex()}


def samples():
    return [ndef.UriRecord('mailto:a@example.com'), ndef.TextRecord('Grüße', 'de', 'UTF-16'),
            ndef.Record('text/plain', 'one', b'x' * 700), ndef.Record('urn:nfc:ext:example.com:kind', '', b'\x00\x01')]


def read(port, then=None):
    """nfcpy's Type 4 procedures, with vpcd's frames in place of a radio."""
    from nfc.tag.tt4 import Type4Tag
    wire = socket.create_connection(('127.0.0.1', int(port))).makefile('rwb')

    class Wired(Type4Tag):
        _extended_length_support = False

        def transceive(self, data, timeout=None):
            wire.write(struct.pack('>H', len(data)) + data)
            wire.flush()
            return bytearray(wire.read(struct.unpack('>H', wire.read(2))[0]))

    tag = Wired(None, None).ndef
    print(json.dumps({'records': list(describe(tag.records)), 'capacity': tag.capacity, 'writable': tag.is_writeable}))
    if then == 'write':
        tag.records = samples()


def card():
    """vicc's ISO 7816 card, with the files of a tag that takes few bytes at a time."""
    sys.path.append('/usr/lib/python3/site-packages/virtualsmartcard')
    from virtualsmartcard.SmartcardFilesystem import DF, MF, TransparentStructureEF
    from virtualsmartcard.VirtualSmartcard import Iso7816OS, VirtualICC

    class Root(MF):
        # A tag need not return file control information, and vicc 0.8 cannot encode any.
        def selectFile(self, p1, p2, data):
            return super().selectFile(p1, 0x0c, data)

    vicc = VirtualICC(None, 'iso7816', '127.0.0.1', 35963)
    vicc.os = Iso7816OS(Root(), vicc.os.SAM)
    folder = DF(vicc.os.mf, 0x1000, dfname=bytes.fromhex('d2760000850101'))
    message = b''.join(ndef.message_encoder(samples()))
    files = {0xe103: bytes.fromhex('000f20003b0034040600020800 0000'), 2: (struct.pack('>H', len(message)) + message).ljust(2048, b'\0')}
    for fid, data in files.items():
        folder.append(TransparentStructureEF(folder, fid, data=data))
    vicc.os.mf.append(folder)
    vicc.run()


def decode(message):
    print(json.dumps(list(describe(ndef.message_decoder(bytes.fromhex(message))))))


globals()[sys.argv[1]](*sys.argv[2:])
