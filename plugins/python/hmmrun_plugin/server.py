"""The plugin's side of the protocol, as docs/protocol.md specifies it."""

import json
import mmap
import os
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from .distribution import Array, Distribution, Refusal
from .emission import Emission

PROTOCOL_VERSION = 1
PACKAGE = "hmmrun.emission.v1"
# A stream keeps its thread, and the host opens one for each of its own threads.
MAX_STREAMS = 4096

# Classes made from the descriptor, unlike generated ones, suit every version of protobuf.
FILES = descriptor_pb2.FileDescriptorSet.FromString(Path(__file__).with_name("emission.binpb").read_bytes())
MESSAGES: Any = message_factory.GetMessages(list(FILES.file))
Call, Reply = MESSAGES[f"{PACKAGE}.Call"], MESSAGES[f"{PACKAGE}.Reply"]
METHODS = {value.number: value.name for value in Call.DESCRIPTOR.file.enum_types_by_name["Method"].values}


class Service:
    """Keeps no density: a call without parameters is sent back for them."""

    def __init__(self, distributions: tuple[Distribution, ...], descriptor: int) -> None:
        self.distributions = {distribution.name: distribution for distribution in distributions}
        self.memory = lru_cache(1)(lambda size: mmap.mmap(descriptor, size) if size else b"")
        self.emission = lru_cache(64)(
            lambda name, setup: Emission(self.distributions[name], json.loads(setup))
        )
        self.crashing = threading.Lock()

    def calls(self, calls: Iterator[Any], _context: Any) -> Iterator[Any]:
        np.seterr(all="ignore")  # the host reports a NaN, with the value and the parameters
        for call in calls:
            try:
                reply = Reply(**(self.answer(call) or {}))
            except Refusal as refusal:
                reply = Reply(error=refusal.fields)
            except BaseException:  # noqa: BLE001 - the host shows the traceback
                with self.crashing:
                    traceback.print_exc(limit=-3)
                    leave(1)
            yield reply

    def answer(self, call: Any) -> dict[str, Any] | None:
        method = METHODS.get(call.method)
        if method == "METHOD_DESCRIBE":
            keys = ("name", "version", "summary")
            return document([{key: getattr(d, key) for key in keys} for d in self.distributions.values()])
        if call.density and not call.HasField("parameters"):
            raise Refusal("KIND_NEED_PARAMETERS", "")
        emission = self.emission(call.family, call.setup)

        def view(name: str, writable: bool = False) -> Array:
            m = getattr(call, name)
            memory = self.memory(call.memory_size)
            array: Array = np.ndarray(
                (m.rows, m.columns), np.float64, memory, 8 * m.offset, (8 * m.stride, 8)
            )
            array.flags.writeable = writable
            return array

        def held() -> Any:
            return (view("held")[0] if call.HasField("held") else np.zeros(emission.places.size)) != 0

        if call.density:
            params = view("parameters")[0]
        match method:
            case "METHOD_CONFIGURE":
                return document(emission.layout())
            case "METHOD_CHECK":
                emission.check(view("rows"))
            case "METHOD_START":
                emission.start(view("result", True)[0], held(), view("rows"), view("weights"))
            case "METHOD_AT":
                return {"collapsed": emission.collapsed(params)}
            case "METHOD_LOG_LIKELIHOOD":
                emission.log_likelihood(params, view("result", True), view("rows"), call.gaps)
            case "METHOD_ACCUMULATE":
                emission.accumulate(
                    params, view("statistics", True), view("rows"), call.gaps, view("weights")
                )
            case "METHOD_MAXIMIZE":
                emission.maximize(view("result", True)[0], held(), view("statistics"))
            case "METHOD_SAMPLE":
                emission.sample(params, view("rows", True), view("states")[0], call.seed)
            case "METHOD_MOMENTS":
                emission.moments(params, view("result", True), view("variances", True), view("rows"))
            case "METHOD_CDF":
                emission.cdf(params, view("result", True), view("rows"))
            case _:
                raise Refusal("KIND_UNSUPPORTED", f"there is no method {call.method}")
        return None


def document(value: Any) -> dict[str, Any]:
    return {"document": json.dumps(value).encode()}


def leave(status: int) -> NoReturn:
    """Exits without waiting for calls, and removes the socket if the host has not."""
    shutil.rmtree(os.environ["PLUGIN_UNIX_SOCKET_DIR"], ignore_errors=True)
    os._exit(status)


def serve(*distributions: Distribution) -> NoReturn:
    """Offers the families to the hmmrun that started this process, and exits when that does.

    Standard input and output belong to the protocol; print to standard error.
    """
    if os.environ.get("HMMRUN_PLUGIN") != "emission":
        sys.exit(
            "This is an emission plugin, which hmmrun starts by itself. To test it, run:\n\n"
            f"  hmmrun plugins check {sys.argv[0]}"
        )
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    service = Service(distributions, int(os.environ["HMMRUN_PLUGIN_MEMORY"]))
    calls = grpc.stream_stream_rpc_method_handler(service.calls, Call.FromString, Reply.SerializeToString)
    server = grpc.server(
        ThreadPoolExecutor(MAX_STREAMS),
        handlers=[grpc.method_handlers_generic_handler(f"{PACKAGE}.Emission", {"Calls": calls})],
        options=[("grpc.max_receive_message_length", -1), ("grpc.http2.bdp_probe", 0)],
    )
    socket = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "socket")
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    try:
        print(f"1|{PROTOCOL_VERSION}|unix|{socket}|grpc")
        sys.stdin.read()
    finally:
        leave(0)
