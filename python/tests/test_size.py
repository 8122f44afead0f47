from hypothesis import given, settings
from hypothesis import strategies as st

from yarnsim import Size

NAMES = ("memory_mb", "vcores", "gpu", "fpga")


def amounts(least):
    return st.fixed_dictionaries({name: st.sampled_from([0, *range(least, 7)]) for name in NAMES})


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(amounts(0), amounts(-1), st.integers(-3, 3))
def test_a_size_computes_as_a_plain_dict_does(asked, room, times):
    size, free = Size.of(asked), Size.of(room)

    assert free + size * times == Size.of(
        {name: room[name] + times * asked[name] for name in NAMES}
    )
    assert free - size == free + size * -1
    assert Size.of(size.amounts()) == size
    fitting = [n for n in range(1, 9) if all(n * asked[name] <= room[name] for name in NAMES)]
    assert size.fits_in(free) == bool(fitting)
    assert min(size.times_in(free), 8) == len(fitting)
