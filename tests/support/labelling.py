"""Made-up rows, and a simulated model that labels them rightly but muddles their ids."""

from random import Random

from tests.support import model

LABELS = ("billing", "login", "delivery")


def ticket_rows(count, first=0):
    filler = "and then some more words, as people write them; " * 4
    return [
        [f"{n:07}", f'Ticket {n} says "é"\n{filler[: 40 + n % 150]}'] for n in range(first, first + count)
    ]


def label_of(text):
    return Random(text).choice(LABELS)


def muddled():
    """An endpoint's `answer`. It drops, repeats, contradicts and invents ids the first time it sees a row."""

    def answer(request):
        items, entries = model.items_shown(request), [{"id": 999, "answer": LABELS[0]}]
        random = Random(request.text)
        for number, text in items.items():
            right, luck = label_of(text), 1 if text in answer.seen else random.random()
            wrong = LABELS[LABELS.index(right) - 1]
            given = [] if luck < 0.02 else [wrong, right] if luck < 0.03 else [right] * (1 + (luck < 0.1))
            entries += ({"id": number, "answer": label} for label in given)
        answer.seen.update(items.values())
        random.shuffle(entries)
        return {"answers": entries}

    answer.seen = set()
    return answer
