#!/bin/busybox sh
# The guest's first process. It runs each line of base64 from its port as a script in the host's read-only root, and
# answers with the status and the output.
/bin/busybox --install -s /bin
mkdir -p /dev /proc /host /sbin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
for module in /modules/*; do insmod "$module"; done
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount --bind /dev /host/dev
mkdir /dev/pts
mount -t devpts devpts /host/dev/pts
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
for folder in run var/lib mnt; do mount -t tmpfs tmpfs "/host/$folder"; done
mkdir /host/run/bin /host/run/tmp
cp /bin/busybox /host/run/bin/
printf '#!/bin/sh\nexec /usr/sbin/modprobe -d "%s" "$@"\n' "$(cat /home)" >/host/run/bin/modprobe
printf '#!/bin/sh\nexec /bin/chroot /host /run/bin/modprobe "$@"\n' >/sbin/modprobe
chmod +x /host/run/bin/modprobe /sbin/modprobe
ip link set lo up
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up

until [ -e /dev/vport0p1 ]; do usleep 10000; done
exec <>/dev/vport0p1 >&0
echo 0
while read -r line; do
  rm -f /output
  PATH=/run/bin:/usr/sbin:/usr/bin TMPDIR=/run/tmp HOME=/run/tmp \
    /bin/chroot /host /bin/sh -ec "cd /run/tmp; $(echo "$line" | base64 -d)" >/output 2>&1 </dev/null
  echo "$? $(base64 -w0 /output)"
done
