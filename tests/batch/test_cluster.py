import pytest

from crypsis.batch.cluster import Pool, choose_pool

GPUS = {"CPU": 16.0, "GPU": 2.0}


@pytest.mark.parametrize(
    ("resources", "device", "backend", "pool"),
    [
        (GPUS, "auto", "auto", Pool(cores=2, gpus=1, fewest=2, most=2)),
        (GPUS, "cpu", "auto", Pool(cores=2, gpus=0, fewest=8, most=8)),
        (GPUS, "auto", "openvino", Pool(cores=2, gpus=0, fewest=8, most=8)),
        ({"CPU": 4.0, "GPU": 4.0}, "cuda", "auto", Pool(cores=1, gpus=1, fewest=4, most=4)),
        ({"CPU": 1.0}, "auto", "auto", Pool(cores=1, gpus=0, fewest=1, most=1)),
        ({"CPU": 64.0}, "auto", "auto", Pool(cores=2, gpus=0, fewest=10, most=10)),
        ({"memory": 1e9}, "auto", "auto", Pool(cores=2, gpus=0, fewest=1, most=10)),
        ({"CPU": 4.0}, "cuda", "auto", Pool(cores=2, gpus=1, fewest=1, most=10)),
    ],
)
def test_workers_reserve_only_what_they_use_and_an_empty_cluster_may_grow(resources, device, backend, pool):
    assert choose_pool(resources, device, backend, chunks=10) == pool
