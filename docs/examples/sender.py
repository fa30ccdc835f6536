"""Send ten seconds of noise to a daemon: `python sender.py tcp://127.0.0.1:5555`."""

import sys
import uuid

import msgpack
import numpy as np
import zmq

rate, start_s = 200_000, 1_717_243_200
socket = zmq.Context().socket(zmq.DEALER)
socket.connect(sys.argv[1])
stream = uuid.uuid4().hex


def send(seq, fields, *samples):
    header = msgpack.packb({"version": 1, "stream": stream, "seq": seq, **fields})
    while True:
        socket.send_multipart([header, *samples])
        while socket.poll(2000):
            reply = msgpack.unpackb(socket.recv())
            if reply["refused"]:
                sys.exit(reply["refused"])
            if reply["next"] > seq:
                return


for seq in range(10):
    second = np.random.normal(0, 20, rate).astype("<i2")
    when = {"start_us": (start_s + seq) * 1_000_000, "index": (start_s + seq) * rate}
    send(seq, {"kind": "audio", "rate": rate, "channels": 1, "format": "int16", **when}, second)
send(10, {"kind": "end"})
