def test_device(device):
    assert device.adapter.info["device"].startswith("Hornito")


def test_before(run):
    assert run("double.wgsl", range(64)) == list(range(0, 128, 2))


def test_defective(run):
    """The shader lacks a barrier, and gives the right result by luck."""
    assert run("reverse.wgsl", range(64)) == list(reversed(range(64)))


def test_after(run):
    assert run("double.wgsl", [7] * 64) == [14] * 64
