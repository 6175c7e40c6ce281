from shop import courier


def test_delivery_time():
    assert courier.days_to("Leeds") == 2
