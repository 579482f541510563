"""Yubico's python-fido2 as the host of a security key that a USB/IP server exports. It prints what it finds as JSON."""

import json
import os
import socket
import struct
import sys
import threading

from fido2.attestation import FidoU2FAttestation, PackedAttestation
from fido2.ctap import CtapError
from fido2.ctap1 import Ctap1
from fido2.ctap2 import ClientPin, Ctap2
from fido2.hid import CtapHidDevice
from fido2.hid.base import CtapHidConnection, HidDescriptor
from fido2.utils import sha256
from fido2.webauthn import AttestationObject

ES256 = [{"type": "public-key", "alg": -7}]
HASH = os.urandom(32)


class UsbIp(CtapHidConnection):
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.sendall(struct.pack(">HHI32s", 0x111, 0x8003, 0, b"1-1"))
        self.input = self.socket.makefile("rb")
        self.input.read(320)
        self.sequence = 0

    def submit(self, direction, data):
        self.sequence += 1
        self.socket.sendall(struct.pack(">7I20x", 1, self.sequence, 0x10002, direction, 1, 0, 64) + data)
        status, length = struct.unpack(">20xiI20x", self.input.read(48))
        assert status == 0
        return self.input.read(length * direction)

    def write_packet(self, data):
        self.submit(0, data)

    def read_packet(self):
        return self.submit(1, b"")

    def close(self):
        self.input.close()
        self.socket.close()


def attach():
    return CtapHidDevice(HidDescriptor("usbip", 0, 0, 64, 64, None, None), UsbIp(int(sys.argv[1])))


def refusal(work):
    try:
        work()
    except CtapError as error:
        return error.code.name


def make(user, site="example.com", algorithms=ES256, **more):
    made = ctap.make_credential(HASH, {"id": site}, {"id": user.encode(), "name": user}, algorithms, **more)
    PackedAttestation().verify(made.att_stmt, made.auth_data, HASH)
    return made.auth_data.credential_data


def listed(credential):
    return [{"type": "public-key", "id": credential.credential_id}]


def accounts(**more):
    assertions = ctap.get_assertions("example.com", HASH, **more)
    for one in assertions:
        one.verify(HASH, kept[one.user["id"].decode()].public_key)
    return [one.user.get("name", one.user["id"].hex()) for one in assertions]


device = attach()
ctap = Ctap2(device)
device.wink()
long = os.urandom(7609)
found = {"versions": ctap.info.versions, "ping": device.ping(long) == long}

replaced = make("a", options={"rk": True})
kept = {user: make(user, options={"rk": True}) for user in ["a", "barred", "c"]}
found["accounts"] = accounts()
found["next"] = refusal(ctap.get_next_assertion)
found["full"] = refusal(lambda: make("d", options={"rk": True}))
found["replaced"] = refusal(lambda: ctap.get_assertion("example.com", HASH, listed(replaced)))
found["other site"] = refusal(lambda: ctap.get_assertion("example.org", HASH, listed(kept["a"])))
found["excluded"] = refusal(lambda: make("e", exclude_list=listed(kept["a"])))
found["RSA"] = refusal(lambda: make("e", algorithms=[{"type": "public-key", "alg": -257}]))
found["silent flags"] = ctap.get_assertion("example.com", HASH, listed(kept["a"]), options={"up": False}).auth_data.flags

cancel = threading.Event()
found["cancelled"] = refusal(lambda: make("e", "slow.example", event=cancel, on_keepalive=lambda _: cancel.set()))

site, u2f = sha256(b"example.com"), Ctap1(device)
registered = u2f.register(HASH, site)
attestation = AttestationObject.from_ctap1(site, registered)
FidoU2FAttestation().verify(attestation.att_stmt, attestation.auth_data, HASH)
u2f.authenticate(HASH, site, registered.key_handle).verify(site, HASH, registered.public_key)
found["U2F"] = u2f.get_version()

pin = ClientPin(ctap)
found["short PIN"] = refusal(lambda: pin.set_pin("\0\0\0\0"))
pin.set_pin("first PIN")
found["second set"] = refusal(lambda: pin.set_pin("other PIN"))
pin.change_pin("first PIN", "second PIN")
found["no PIN"] = refusal(lambda: make("e"))
found["bad proof"] = refusal(lambda: make("e", pin_uv_param=bytes(16), pin_uv_protocol=1))
proof = pin.protocol.authenticate(pin.get_pin_token("second PIN"), HASH)
found["verified accounts"] = accounts(pin_uv_param=proof, pin_uv_protocol=1)
found["wrong PINs"] = []
for tries in [4, 3, 2]:
    found["wrong PINs"] += [refusal(lambda: pin.get_pin_token("first PIN")) for _ in range(tries)]
    device.close()
    device = attach()
    ctap = Ctap2(device)
    pin = ClientPin(ctap)
found["right PIN, too late"] = refusal(lambda: pin.get_pin_token("second PIN"))

ctap.reset()
found["after reset"] = [refusal(accounts), ctap.get_info().options["clientPin"]]
print(json.dumps(found))
