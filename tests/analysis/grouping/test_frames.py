import pytest

from flaketui.analysis.grouping.frames import frames_of, own_frame

PYTHON = """Traceback (most recent call last):
  File "/repo/tests/test_cart.py", line 9, in test_total
    total()
  File "/repo/shop/db.py", line 4, in connect
    socket.create_connection(address)
  File "/usr/lib/python3.11/socket.py", line 851, in create_connection
ConnectionRefusedError: [Errno 111] Connection refused"""
PYTEST = """>       total()

tests/test_cart.py:9: 
_ _ _ _
shop/db.py:4: in connect
    return driver.connect()
.venv/lib/python3.11/site-packages/driver/core.py:70: OperationalError"""  # noqa: W291
JAVA = """java.lang.AssertionError: no
\tat org.junit.Assert.fail(Assert.java:89)
\tat java.base/java.util.ArrayList.get(ArrayList.java:427)
\tat shop.Db$Pool.connect(Db.java:4)
\tat jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)"""
NODE = """Error: no
    at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1555:16)
    at C:\\repo\\node_modules\\pg\\lib\\client.js:45:12
    at async Db.connect (C:\\my repo\\shop\\db.js:4:11)"""
GO = """panic: boom

goroutine 7 [running]:
testing.tRunner.func1.2({0x5, 0x6})
\t/usr/local/go/src/testing/testing.go:1545 +0x238
example.com/shop.Connect(...)
\t/home/ci/go/src/example.com/shop/db.go:4 +0x1d"""


@pytest.mark.parametrize(
    ("trace", "place", "frames"),
    [
        (PYTHON, "/repo/shop/db.py:4", 3),
        (PYTEST, "shop/db.py:4", 3),
        (JAVA, "shop/Db.java:4", 4),
        (NODE, "C:/my repo/shop/db.js:4", 3),
        ("Error: no\n \u276f connect shop/db.ts:4:2\n \u276f a.test.ts:1:1", "shop/db.ts:4", 2),
        (GO, "/home/ci/go/src/example.com/shop/db.go:4", 2),
        ("=== RUN   TestTotal\n    cart_test.go:4: got 3, want 4", "cart_test.go:4", 1),
        ("./spec/cart_spec.rb:4:in `block in <top>'", "./spec/cart_spec.rb:4", 1),
        ("   at Shop.Db.Connect() in C:\\shop\\Db.cs:line 4", "C:/shop/Db.cs:4", 1),
    ],
)
def test_the_innermost_own_frame_is_found(trace, place, frames):
    assert (str(own_frame(trace)), len(frames_of(trace))) == (place, frames)


@pytest.mark.parametrize("unit", ["x", " ", "at (", "a.py:1", "\n", " " * 499 + ":\n", "at a:\n"])
def test_a_huge_malformed_trace_is_read_only_at_its_ends(unit):
    trace = f"{unit * (5_000_000 // len(unit))}\n{PYTHON}"
    assert str(own_frame(trace)) == "/repo/shop/db.py:4"


def test_no_trace_has_no_frames():
    assert (frames_of(None), own_frame("It broke at 12:30.")) == ((), None)
