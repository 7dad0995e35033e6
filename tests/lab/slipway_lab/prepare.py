"""Filling the cache, with the independent pieces built side by side."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from . import cache, debian, images, machine, paths, releases, vm_image
from .system import LabError, locked, say, succeeds


def _clear_scratch() -> None:
    # A killed run's children may still be writing here. What stays is removed next time.
    succeeds("rm", "-rf", "--one-file-system", cache.SCRATCH)


def _build(mirror: str) -> None:
    def layers() -> None:
        packages.result()
        cache.ensure(cache.LAYERS, images.build_layers)

    def runtime() -> None:
        packages.result()
        cache.ensure(cache.RUNTIME, releases.build_runtime)
        try:
            cache.ensure(cache.CONTAINERD_2, partial(releases.build_containerd_2, mirror))
        except LabError as error:
            say(f"going on without containerd 2; `lab prepare` tries again. {error}")

    def nginx() -> None:
        shared_layers.result()
        cache.ensure(cache.NGINX, partial(images.build_nginx, mirror))

    def kubernetes(version: str, draft: Path) -> None:
        programs = images.fetch_kubernetes(version)
        shared_layers.result()
        images.build_kubernetes(version, programs, draft)

    # A thread for every job, since some wait for others.
    with ThreadPoolExecutor(len(cache.REQUIRED)) as pool:
        trees = [
            pool.submit(cache.ensure, name, partial(debian.build_host_image, mirror, extras))
            for name, extras in ((cache.HOST_IMAGE, []), (cache.CLOUD_IMAGE, ["cloud-init"]))
        ]
        packages: Future[None] = pool.submit(cache.ensure, cache.PACKAGES, partial(debian.build_packages, mirror))
        shared_layers: Future[None] = pool.submit(layers)
        jobs = [*trees, packages, shared_layers, pool.submit(runtime), pool.submit(nginx)]
        for version in cache.KUBERNETES_VERSIONS:
            jobs.append(pool.submit(cache.ensure, cache.kubernetes(version), partial(kubernetes, version)))
        for job in jobs:
            job.result()


def prepare(retry_optional: bool) -> None:
    with locked(paths.CACHE):
        machine.ensure_programs()
        if cache.complete() and (cache.piece(cache.CONTAINERD_2).exists() or not retry_optional):
            return
        if not cache.complete():
            machine.conda()
        say(f"filling {paths.CACHE}")
        _clear_scratch()
        try:
            _build(machine.debian_mirror())
        finally:
            _clear_scratch()


def prepare_virtual() -> None:
    with locked(paths.CACHE):
        machine.ensure_programs(machine.FOR_VIRTUAL_HOSTS)
        try:
            mirror = machine.debian_mirror()
            cache.ensure(cache.VM_IMAGE, partial(vm_image.build, mirror))
            cache.ensure(cache.QEMU, partial(vm_image.unpack_qemu, mirror))
        finally:
            _clear_scratch()
