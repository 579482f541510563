#!/usr/bin/env bash
# Makes .peers/vm, the guest of the USB and Bluetooth tests: Debian's kernel, its modules and a small initramfs.
# The packages are unpacked and not installed, so the machine's own boot is left alone.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PATH:/usr/sbin"

mkdir -p .peers/vm
VM=$(realpath .peers/vm)
INIT=$PWD/test/interop/vm-init.sh
cd "$VM"

if [ ! -e vmlinuz ]; then
  kernel=$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p' || true)
  [ -n "$kernel" ] || { echo "apt knows no linux-image-amd64. This needs Debian, after apt-get update." >&2; exit 1; }
  apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$kernel" busybox-static
  dpkg-deb -x busybox-static_*.deb busybox
  dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x --wildcards './boot/vmlinuz-*' '*/modules.*' \
    '*/kernel/'{crypto,lib,fs/{9p,configfs,fat,fscache,netfs,nls},net/{9p,bluetooth,core,rfkill}} \
    '*/kernel/drivers/'{bluetooth,char,hid,input,net/net_failover.ko,net/virtio_net.ko,scsi,usb,virtio} '*/kernel/block'
  rm ./*.deb
  depmod -b . "$(ls lib/modules)" 2>/dev/null
  mv boot/vmlinuz-* vmlinuz
fi

rm -rf root
mkdir -p root/{bin,modules}
cp busybox/bin/busybox root/bin/
install "$INIT" root/init
echo "$VM" >root/home
count=10
for module in $(modprobe -d . -S "$(ls lib/modules)" -aD virtio_pci virtio_net virtio_console 9pnet_virtio 9p |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
  cp "$module" "root/modules/$((count++)).ko"
done
(cd root && find . | bin/busybox cpio -o -H newc 2>/dev/null) >initramfs
