#!/usr/bin/env bash
# Installs the real programs that the interop and model tests talk to. It needs Debian.
set -euo pipefail
cd "$(dirname "$0")/.."

PACKAGES=(
  bind9-dnsutils bind9-host busybox curl git haproxy inetutils-telnet inetutils-telnetd knot-dnsutils
  iproute2 netcat-openbsd nginx-light openssl perl procps python3 socat tmux tshark unbound wget
  libmemcached-tools mariadb-client mariadb-server memcached postgresql python3-venv redis-server redis-tools
  atftp awscli cadaver lftp libnfs-utils litmus nfs-ganesha nfs-ganesha-mem nfs-ganesha-vfs rclone rpcbind samba
  smbclient tftp-hpa tftpd-hpa openssh-client openssh-server sshpass dovecot-imapd dovecot-pop3d swaks
  libnet-ssleay-perl chromium microsocks nghttp2-client nghttp2-server ngtcp2-client ngtcp2-server tinyproxy-bin
  kcat mosquitto mosquitto-clients nats-server ldap-utils slapd xmlsec1 etcd-client etcd-server
  finger fingerd gopher gophernicus inetutils-inetd lynx rdate whois chrony rsyslog
  dnsmasq-base isc-dhcp-client isc-dhcp-relay snmp snmpd snmptrapd avahi-daemon avahi-utils dbus
  bird2 frr
  hostapd iputils-arping iputils-ping lldpd tcpdump wpasupplicant
  openvpn wireguard-go wireguard-tools
  ike-scan libcharon-extra-plugins libstrongswan-standard-plugins strongswan-charon strongswan-swanctl tor
  aria2 opentracker python3-libtorrent
  libccid opensc pcsc-tools pcscd python3-virtualsmartcard vsmartcard-vpcd
  kmod qemu-system-x86 usbip
  bluez bluez-test-tools dbus-daemon
  dosfstools eject fido2-tools mtools
)
command -v go >/dev/null || PACKAGES+=(golang-go)
POLICY=/usr/sbin/policy-rc.d

fail() {
  echo "$2" >&2
  exit "$1"
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
  command -v apt-get >/dev/null || fail 1 "apt-get is missing. Install these another way: ${PACKAGES[*]}"
  local missing=() package
  for package in "${PACKAGES[@]}"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ "${#missing[@]}" -gt 0 ] || return 0

  # The tests start their own servers, so a package must not start one. A machine's own policy is left as it is.
  if [ ! -e "$POLICY" ]; then
    trap 'as_root rm -f "$POLICY"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$POLICY" >/dev/null
    as_root chmod +x "$POLICY"
  fi
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_python_drivers() {
  [ -x .peers/python/bin/pip ] || python3 -m venv .peers/python
  .peers/python/bin/pip install -q --disable-pip-version-check -r test/interop/requirements.txt
}

# An environment is named for one of its programs. Each has its own, since Ollama crashes when it finds llama.cpp's libraries beside it.
install_from_conda() {
  [ ! -x ".peers/$1/bin/$1" ] || return 0
  command -v micromamba >/dev/null ||
    fail 1 "micromamba is missing, and it installs $1. See https://mamba.readthedocs.io for how to get it."
  micromamba create -y -q -p "$PWD/.peers/$1" -c conda-forge "${@:2}"
}

install_peers() {
  install_packages
  install_python_drivers
  scripts/build-vm.sh
  install_from_conda kubectl kubernetes-client=1.34.3 kubernetes-server=1.34.3 grpcurl=1.9.3
}

install_model_servers() {
  install_from_conda ollama 'ollama=0.24.0=cpu*'
  install_from_conda llama-server 'llama.cpp=9222=cpu*'
}

case "$*" in
  '') install_peers; install_model_servers ;;
  --no-models) install_peers ;;
  --bench)
    PACKAGES=(curl default-jre-headless dnsperf mosquitto mosquitto-clients openssh-server python3-venv redis-server redis-tools unbound wrk)
    install_packages; install_python_drivers ;;
  *) fail 2 "Usage: scripts/install-peers.sh [--no-models | --bench]" ;;
esac
