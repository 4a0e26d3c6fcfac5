"""Made-up works."""

from random import Random


def source_files(count=40, lines=150, seed=0):
    random, files = Random(seed), {}
    for number in range(count):
        body = [
            f"def f{n}(x):\n    return x * {random.randrange(10**6)} + {n}\n"
            for n in range(random.randint(lines // 6, lines // 2))
        ]
        files[f"pkg{number % 4}/module{number}.py"] = "\n".join(body)
    return files


def tickets(count=500, seed=0):
    """Rows of id, text and channel. Some texts are repeated."""
    random = Random(seed)
    troubles = ["is late", "came broken", "was charged twice", "can't be returned"]
    return [
        {
            "id": f"{number:04}",
            "text": f"My order {random.randrange(count)} {random.choice(troubles)}.",
            "channel": random.choice(["email", "chat", "phone"]),
        }
        for number in range(1, count + 1)
    ]
