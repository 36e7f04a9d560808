"""A spam filter on made-up messages: start simple, read the errors, and test what they suggest."""

import random

import baho

CHAT = "are you free for lunch today call me when home see the film tonight thanks sorry late meeting tomorrow".split()  # noqa: SIM905
OFFERS = ["win", "prize", "cash", "claim", "offer", "urgent", "bonus", "free"]
chance = random.Random(0)


def message(is_spam):
    words = chance.choices(CHAT, k=chance.randint(5, 12))
    if is_spam and chance.random() < 0.3:
        # This kind has no telltale word: only a number that is never the same twice.
        words.append(str(chance.randrange(10**7, 10**8)))
    elif is_spam:
        words += chance.sample(OFFERS, 3)
    chance.shuffle(words)
    return " ".join(words)


labels = chance.choices(["ham", "spam"], weights=[85, 15], k=900)
messages = [message(label == "spam") for label in labels]

# `errors` writes the errors to a sheet with an empty `tags` column. Fill it in, and pass the file as `tags`.
report = baho.diagnose("linear", messages, labels, errors="spam-errors.csv", remedies=["more_features"])
print(report, end="\n\n")
print(report.to_frame("markers").head())
report.save("spam-filter.html")
