#!/bin/busybox sh
# All that the Linux guest of the system tests does. It counts its boots on its disk, takes an address by DHCP, and
# then prints a line about itself, on its console and to whoever connects to port 8000.

# udhcpc runs this file too, with each event of a lease.
if [ $$ != 1 ]; then
  [ "$1" = bound ] || exit 0
  ip address add "$ip/$mask" dev "$interface"
  [ -z "$router" ] || ip route add default via "$router"
  echo "address $ip, MTU $mtu" >/lease
  exit 0
fi

/bin/busybox --install -s /bin
mkdir -p /proc /sys
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
modprobe -a virtio_pci virtio_blk virtio_net

counter=$((31 * 2048))
boots=$(($(dd if=/dev/vda skip=$counter count=1 2>/dev/null | tr -d '\0') + 1))
echo $boots | dd of=/dev/vda seek=$counter conv=fsync 2>/dev/null

echo 'Asking for an address'
ip link set eth0 up
udhcpc -i eth0 -f -q -t 0 -T 1 -O mtu -s /init >/dev/null 2>&1
echo "Boot $boots, MAC $(cat /sys/class/net/eth0/address), $(cat /lease)" | tee /greeting
exec nc -ll -p 8000 -e cat /greeting
