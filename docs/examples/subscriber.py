"""Print the events of a daemon, with no need for clickwatch itself."""

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect("tcp://127.0.0.1:5556")
socket.subscribe("")  # or a prefix, such as "type." or "type.A."
while True:
    topic, body = socket.recv_multipart()
    event = msgpack.unpackb(body)
    print(event["seq"], event["topic"])
