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
