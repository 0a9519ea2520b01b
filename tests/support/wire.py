"""What a bad serial line does to a frame."""


def _flip_a_bit(data, at, random):
    data[at] ^= 1 << random.randrange(8)


def _flip_bits(data, at, random):
    for bit in random.sample(range(8 * len(data)), random.randint(2, 8)):
        data[bit // 8] ^= 1 << bit % 8


def _burst(data, at, random):
    for index in range(at, min(at + random.randint(2, 8), len(data))):
        data[index] ^= random.randrange(1, 256)


def _drop(data, at, random):
    del data[at : at + random.randint(1, 4)]


def _insert(data, at, random):
    data[at:at] = random.randbytes(random.randint(1, 4))


def _cut_short(data, at, random):
    del data[at:]


DAMAGE = [_flip_a_bit, _flip_bits, _burst, _drop, _insert, _cut_short]


def damage(frame, random):
    data = bytearray(frame)
    random.choice(DAMAGE)(data, random.randrange(len(data)), random)
    return bytes(data)
