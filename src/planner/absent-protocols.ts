/**
 * Well-known protocols, so that asking for one that we lack is an error and never a raw socket or a web site.
 * Names that are also everyday words are left out. The registry's own names take precedence.
 */
export const WELL_KNOWN: readonly string[] = `
  amqp bacnet bitcoin bootp cassandra clickhouse coap couchdb dicom dnp3 dynamodb elasticsearch
  graphql hl7 influxdb irc iscsi kerberos minecraft modbus mongodb mssql netbios nntp opcua rabbitmq rdp reverse_proxy
  rsync rtmp rtp rtsp samba sftp ssdp stomp vnc webrtc xmpp zookeeper`
  .trim()
  .split(/\s+/);
