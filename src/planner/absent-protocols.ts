/**
 * Well-known protocols, so that asking for one that we lack is an error and never a raw socket or a web site.
 * Names that are also everyday words are left out. The registry's own names take precedence.
 */
export const WELL_KNOWN: readonly string[] = `
  amqp arp bacnet bgp bitcoin bittorrent bluetooth bootp cassandra clickhouse coap couchdb dhcp dicom dnp3 doh
  dynamodb elasticsearch ftps gopher graphql hl7 icmp influxdb ipsec irc iscsi kerberos lldp mdns minecraft modbus
  mongodb mssql netbios nntp ntp opcua openvpn ospf rabbitmq rdp reverse_proxy rsync rtmp rtp rtsp samba sftp snmp
  ssdp stomp syslog usb vnc webrtc whois wireguard xmpp zookeeper`
  .trim()
  .split(/\s+/);
