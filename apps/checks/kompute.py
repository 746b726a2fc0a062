"""Kompute: the Python tests of its source package, with shaders from glslang and pyshader."""

# mypy: disable-error-code="import-not-found"

import kp

from .shipped import run_tests
from .suite import PREFIX, Session


def main() -> None:
    session = Session()
    session.require_device(lambda: kp.Manager().get_device_properties()["device_name"])
    tests = PREFIX / "kp_tests"
    run_tests(session, tests, [tests], lambda _name: True)
    session.finish()


if __name__ == "__main__":
    main()
