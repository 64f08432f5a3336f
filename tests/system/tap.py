"""A coordinator with a real certificate that passes one home's calls on, and may record or bend what passes."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import grpc
from cryptography.hazmat.primitives.asymmetric import ec

from hushwave.v1.home_pb2 import ConnectRequest, ConnectResponse
from hushwave_common.certificates import Role
from hushwave_common.membership import CHANNEL_OPTIONS, private_pem, tls
from hushwave_server.registrar.authority import load_authority

SERVICE = "hushwave.v1.HomeService"


def answers_in(request):
    return [reply.answer for reply in request.replies.replies if reply.HasField("answer")]


class Tap:
    def __init__(self, federation, credentials):
        self.sent, self.received = [], []
        """Every byte from the home, and the messages to it."""
        self.bend_request = self.bend_offer = lambda message: message
        self._upstream = grpc.secure_channel(credentials.coordinator, tls(credentials), CHANNEL_OPTIONS)
        key, authority = ec.generate_private_key(ec.SECP256R1()), load_authority(federation.secret)
        certificate = authority.certify(Role.COORDINATOR, "tap", key.public_key(), time.time(), timedelta(days=1))
        handlers = {
            "Connect": grpc.stream_stream_rpc_method_handler(self._connect),
            "GetOffer": grpc.unary_unary_rpc_method_handler(self._get_offer),
        }
        self._server = grpc.server(
            ThreadPoolExecutor(8),
            [grpc.method_handlers_generic_handler(SERVICE, handlers)],
            options=[("grpc.http2.max_ping_strikes", 0)],
        )
        security = grpc.ssl_server_credentials([(private_pem(key), certificate)], authority.bundle, True)
        port = self._server.add_secure_port("127.0.0.1:0", security)
        self.credentials = replace(credentials, coordinator=f"127.0.0.1:{port}")
        self._server.start()

    def close(self):
        self._server.stop(0)
        self._upstream.close()

    def requests(self):
        return [ConnectRequest.FromString(raw) for method, raw in self.sent if method == "Connect"]

    def answers(self):
        return [answer for request in self.requests() for answer in answers_in(request)]

    def _connect(self, requests, context):
        def upward():
            for raw in requests:
                self.sent.append(("Connect", raw))
                yield self.bend_request(ConnectRequest.FromString(raw)).SerializeToString()

        call = self._upstream.stream_stream(f"/{SERVICE}/Connect")(upward())
        context.add_callback(call.cancel)
        try:
            for raw in call:
                self.received.append(ConnectResponse.FromString(raw))
                yield raw
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())

    def _get_offer(self, raw, context):
        self.sent.append(("GetOffer", raw))
        try:
            return self._upstream.unary_unary(f"/{SERVICE}/GetOffer")(self.bend_offer(raw))
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())
