/**
 * Well-known protocols, so that asking for one that we lack is an error and never a raw socket or a web site.
 * Names that are also everyday words are left out. The registry's own names take precedence.
 */
export const WELL_KNOWN: readonly string[] = `
  amqp arp bacnet bgp bitcoin bittorrent bluetooth bootp cassandra clickhouse coap couchdb dhcp dicom dnp3 doh
  dynamodb elasticsearch etcd ftp ftps gopher graphql grpc hl7 http2 http3 icmp imap influxdb ipsec irc iscsi jsonrpc
  kafka kerberos kubernetes ldap lldp mcp mdns minecraft modbus mongodb mqtt mssql nats
  netbios nfs nntp ntp oauth2 opcua openid openvpn ospf pop3 quic rabbitmq rdp reverse_proxy rsync rtmp
  rtp rtsp s3 samba saml sftp smb smtp snmp socks5 ssdp ssh stomp syslog tftp usb vnc webdav webrtc websocket whois
  wireguard xmlrpc xmpp zookeeper`
  .trim()
  .split(/\s+/);
