"""Stands in for `ssl`, which HTTP libraries import and this Python lacks.

The host makes each connection and always verifies it, so a context only holds settings.
"""

from typing import Any, NoReturn

# urllib3 refuses to start with any other library, or an old version.
OPENSSL_VERSION = "OpenSSL 3.0.0 (absent: the host makes the connections)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = 0, 1, 2
PROTOCOL_SSLv23 = PROTOCOL_TLS = 2
PROTOCOL_TLS_CLIENT = 16
HAS_SNI = HAS_ALPN = HAS_NEVER_CHECK_COMMON_NAME = True
OP_NO_COMPRESSION = OP_NO_SSLv2 = OP_NO_SSLv3 = OP_NO_TICKET = VERIFY_X509_PARTIAL_CHAIN = VERIFY_X509_STRICT = 0


class SSLError(OSError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


CertificateError = SSLCertVerificationError


class Purpose:
    SERVER_AUTH, CLIENT_AUTH = "serverAuth", "clientAuth"


class TLSVersion:
    MINIMUM_SUPPORTED, MAXIMUM_SUPPORTED, TLSv1, TLSv1_1, TLSv1_2, TLSv1_3 = -2, -1, 769, 770, 771, 772


def _refuse(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError("a tool cannot use TLS or a client certificate itself: the host makes its connections")


class SSLSocket:
    __init__ = _refuse


SSLObject = SSLSession = MemoryBIO = SSLSocket


class SSLContext:
    check_hostname, verify_mode, post_handshake_auth, options, verify_flags = True, CERT_REQUIRED, None, 0, 0

    def __init__(self, *_: object, **__: object) -> None: ...

    load_default_certs = load_verify_locations = set_alpn_protocols = set_ciphers = set_default_verify_paths = __init__
    load_cert_chain = wrap_bio = wrap_socket = _refuse


def create_default_context(*_: Any, **__: Any) -> SSLContext:
    return SSLContext()


_create_default_https_context = _create_unverified_context = _create_stdlib_context = create_default_context
