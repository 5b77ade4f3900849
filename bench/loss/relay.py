"""Runs a server and a client in two network namespaces, joined by a link that delays and loses packets.

Start it inside a namespace of its own: unshare -rn python3 relay.py LOSS DELAY_MS SERVER_JSON CLIENT_JSON
It is Python because Node cannot open a TUN device.
"""
import collections, ctypes, fcntl, json, os, random, select, struct, subprocess, sys, time

TUNSETIFF, IFF_TUN_NO_PI, CLONE_NEWNET = 0x400454CA, 0x1001, 0x40000000
loss, delay = float(sys.argv[1]), float(sys.argv[2]) / 1000


def interface(address, other):
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", b"tun0", IFF_TUN_NO_PI))
    for command in ["link set lo up", f"addr add {address} peer {other} dev tun0", "link set tun0 up", "route add default dev tun0"]:
        subprocess.run(["ip", *command.split()], check=True)
    return device


near = interface("10.9.0.1", "10.9.0.2")
server = subprocess.Popen(json.loads(sys.argv[3]), stdout=subprocess.PIPE)
server.stdout.readline()
if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
    sys.exit("Could not make a second network namespace")
far = interface("10.9.0.2", "10.9.0.1")
client = subprocess.Popen(json.loads(sys.argv[4]))

dice, queue = random.Random(1), collections.deque()
while client.poll() is None:
    wait = max(0, queue[0][0] - time.monotonic()) if queue else 0.05
    for device in select.select([near, far], [], [], wait)[0]:
        packet = os.read(device, 65536)
        if dice.random() >= loss:
            queue.append((time.monotonic() + delay, far if device == near else near, packet))
    while queue and queue[0][0] <= time.monotonic():
        os.write(*queue.popleft()[1:])
server.kill()
sys.exit(client.returncode)
