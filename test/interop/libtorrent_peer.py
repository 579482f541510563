"""libtorrent with nothing public: libtorrent_peer.py ADDRESS FOLDER (get SOURCE [DHT_NODE] | seed NAME)."""
import os
import sys

import libtorrent as lt

address, folder, mode, what, *nodes = sys.argv[1:]
session = lt.session({
    "listen_interfaces": address,
    "enable_dht": mode == "seed" or bool(nodes),
    "dht_bootstrap_nodes": "",
    "enable_lsd": False,
    "enable_upnp": False,
    "enable_natpmp": False,
    "enable_outgoing_utp": False,
    "allow_multiple_connections_per_ip": True,
    "dht_restrict_routing_ips": False,
    "dht_restrict_search_ips": False,
    "dht_block_ratelimit": 1000,
    "dht_announce_interval": 1,
    "min_reconnect_time": 1,
    "alert_mask": lt.alert.category_t.status_notification | lt.alert.category_t.error_notification,
})
for node in nodes:
    host, port = node.split(":")
    session.add_dht_node((host, int(port)))

if what.startswith("magnet:"):
    params = lt.parse_magnet_uri(what)
else:
    params = lt.add_torrent_params()
    if mode == "seed":
        files = lt.file_storage()
        lt.add_files(files, os.path.join(folder, what))
        made = lt.create_torrent(files, 32768)
        lt.set_piece_hashes(made, folder)
        what = os.path.join(folder, "made.torrent")
        with open(what, "wb") as file:
            file.write(lt.bencode(made.generate()))
    params.ti = lt.torrent_info(what)
params.save_path = folder
params.flags &= ~(lt.torrent_flags.auto_managed | lt.torrent_flags.paused)
torrent = session.add_torrent(params)

while not torrent.status().is_seeding:
    session.wait_for_alert(100)
    for alert in session.pop_alerts():
        print(alert.message(), file=sys.stderr, flush=True)
print(torrent.info_hashes().v1, flush=True)
if mode == "seed":
    print("ready to upload", file=sys.stderr, flush=True)
    while True:
        session.wait_for_alert(1000)
        session.pop_alerts()
