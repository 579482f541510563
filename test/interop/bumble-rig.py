"""Bumble's virtual controllers and its host stack. Each line of input is the body of a coroutine, as JSON."""

import asyncio
import json
import logging
import struct
import sys
import textwrap
import traceback

from bumble import att, hci, ll
from bumble.controller import Controller, LegacyAdvertiser
from bumble.core import UUID, AdvertisingData
from bumble.device import Device, Peer
from bumble.gatt import Characteristic, CharacteristicValue, Service
from bumble.host import Host
from bumble.keys import MemoryKeyStore
from bumble.link import LocalLink
from bumble.pairing import PairingConfig, PairingDelegate
from bumble.profiles.battery_service import BatteryService, BatteryServiceProxy
from bumble.profiles.device_information_service import DeviceInformationServiceProxy
from bumble.profiles.heart_rate_service import HeartRateService, HeartRateServiceProxy
from bumble.transport import open_transport
from bumble.transport.common import AsyncPipeSink

PATIENCE_SECS = 40
logging.disable(logging.CRITICAL)


def advertise_every_kind(self):
    """Bumble's link carries only connectable advertisements, which would leave out beacons."""
    if self.enabled:
        self.controller.send_advertising_pdu(ll.AdvInd(advertiser_address=self.address, data=self.advertising_data))


LegacyAdvertiser.send_advertising_data = advertise_every_kind


class Air:
    """A link of its own for one test, with Bumble's device on it."""

    def __init__(self):
        self.link = LocalLink()
        self.transports = []
        self.controllers = []
        own = Controller('bumble', link=self.link)
        self.device = Device(name='Bumble', address=hci.Address('F0:F1:F2:F3:F4:F5'), host=Host(own, AsyncPipeSink(own)))
        self.device.keystore = MemoryKeyStore()
        self.pairing()

    def pairing(self, sc=True, bonding=True):
        self.device.pairing_config_factory = lambda _: PairingConfig(
            sc=sc,
            mitm=False,
            bonding=bonding,
            delegate=PairingDelegate(),
            identity_address_type=PairingConfig.AddressType.RANDOM,
        )

    async def controller(self, spec='tcp-server:127.0.0.1:0', buffers=3):
        """Few buffers, so that every test depends on flow control."""
        transport = await open_transport(spec)
        made = Controller('netget', host_source=transport.source, host_sink=transport.sink, link=self.link)
        made.total_num_le_acl_data_packets = buffers
        self.transports.append(transport)
        self.controllers.append(made)
        if hasattr(transport, 'server'):
            return f'tcp:127.0.0.1:{transport.server.sockets[0].getsockname()[1]}'

    async def heard(self, fits=lambda _: True):
        found = asyncio.Queue()
        self.device.on('advertisement', found.put_nowait)
        await self.device.start_scanning()
        while not fits(advertisement := await found.get()):
            pass
        await self.device.stop_scanning()
        self.device.remove_listener('advertisement', found.put_nowait)
        return advertisement

    async def connect(self):
        self.advertisement = await self.heard()
        self.connection = await self.device.connect(self.advertisement.address)
        self.peer = Peer(self.connection)
        await self.peer.discover_all()

    def find(self, uuid, index=0):
        return self.peer.get_characteristics_by_uuid(UUID(uuid))[index]

    async def read(self, uuid, index=0):
        return await self.find(uuid, index).read_value()

    async def watch(self, characteristic):
        values = asyncio.Queue()
        await (self.find(characteristic) if isinstance(characteristic, str) else characteristic).subscribe(values.put_nowait)
        return values

    async def raw(self, channel, *pdus):
        """Sends each PDU past Bumble's own layers, and gives the first reply on that channel."""
        replies = asyncio.Queue()
        channels = self.device.l2cap_channel_manager
        usual = channels.on_pdu
        channels.on_pdu = lambda _, cid, pdu: cid == channel and replies.put_nowait(pdu)
        for pdu in pdus:
            self.connection.send_l2cap_pdu(channel, bytes.fromhex(pdu))
        reply = await replies.get()
        channels.on_pdu = usual
        return reply

    async def close(self):
        for controller in self.link.controllers:
            controller.le_legacy_advertiser.stop()
            for advertising_set in controller.advertising_sets.values():
                advertising_set.stop()
        for transport in self.transports:
            if hasattr(transport, 'server'):
                transport.server.close()
            await transport.close()


async def take(values, count):
    return [await values.get() for _ in range(count)]


async def refusal(request):
    try:
        await request
    except att.ATT_Error as error:
        return error.error_code
    except Exception as error:
        return getattr(error, 'error_name', None) or repr(error)


async def main():
    lines = asyncio.StreamReader(limit=2**24)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    while line := await lines.readline():
        try:
            exec('async def step():\n' + textwrap.indent(textwrap.dedent(json.loads(line)), ' '), globals())
            reply = {'result': await asyncio.wait_for(step(), PATIENCE_SECS)}
        except Exception:
            reply = {'error': traceback.format_exc()}
        print(json.dumps(reply, default=lambda value: value.hex()), flush=True)


asyncio.run(main())
