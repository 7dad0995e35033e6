"""A load balancer for the first cluster's API servers, on the gateway. It follows them as they come and go."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from . import access, disk, power, topology
from .topology import DEFAULT_CLUSTER, GATEWAY

ENDPOINT = f"{GATEWAY}:{access.API_PORT}"


def _pick() -> topology.Host | None:
    hosts = (host for host in topology.load() if host.cluster == DEFAULT_CLUSTER and power.is_on(host))
    serving = [host for host in hosts if (disk.etc_of(host) / "kubernetes/manifests/kube-apiserver.yaml").exists()]
    return access.pick_server(serving)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        if host := await asyncio.to_thread(_pick):
            far_reader, far_writer = await asyncio.open_connection(host.address, access.API_PORT)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
    writer.close()


async def _main() -> None:
    await (await asyncio.start_server(_serve, GATEWAY, access.API_PORT)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
