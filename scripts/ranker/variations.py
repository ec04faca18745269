"""Questions as customers type them, made from tidy ones. The wordings here are model-written."""

import random
import re
import string

OPENINGS = [
    "Hi, ",
    "Hello! ",
    "Hey team, ",
    "Good afternoon, ",
    "Dear support, ",
    "quick one: ",
    "Sorry to bother you, ",
]
CLOSINGS = [
    " Thanks, Priya",
    " Cheers, Tom",
    " Thank you!",
    " Best regards, Anna Keller",
    " Sent from my phone",
    " thx",
    "",
]
ASIDES = [
    "I hope you are all doing well.",
    "My sister recommended you to me a couple of years ago.",
    "We have just come back from two weeks at the seaside.",
    "I tried to ring earlier but the line was busy.",
    "It has been a very long week and I am no good with these things.",
    "My neighbour said that I should just write to you.",
    "I looked around for a while and could not work it out.",
    "Normally my husband deals with all of this.",
    "Thanks a lot in advance for your help.",
    "Have a lovely weekend!",
]


def misspelled(question: str, rng: random.Random) -> str:
    """With a letter of one word dropped, doubled, replaced or swapped with the next."""
    if not (found := list(re.finditer(r"[^\W\d]{5,}", question))):
        return question
    word = rng.choice(found)
    at = rng.randrange(word.start() + 1, word.end() - 1)
    this, following = question[at : at + 2]
    slips = [following, this * 2 + following, rng.choice(string.ascii_lowercase) + following, following + this]
    return question[:at] + rng.choice(slips) + question[at + 2 :]


def signed(question: str, rng: random.Random) -> str:
    return rng.choice(OPENINGS) + question + rng.choice(CLOSINGS)


def in_a_story(question: str, rng: random.Random) -> str:
    sentences = rng.sample(ASIDES, rng.randint(2, 4))
    sentences.insert(rng.randint(1, len(sentences)), question if question[-1] in ".?!" else question + rng.choice(".?"))
    return " ".join(sentences)


def shortened(question: str, rng: random.Random) -> str:
    """Less one of its three shortest words, which seldom changes what it asks."""
    words = question.split()
    if len(words) > 4:
        words.remove(rng.choice(sorted(filter(str.isalpha, words), key=len)[:3] or words))
    return " ".join(words)


def unfinished(question: str, rng: random.Random) -> str:
    """Its first few words, as long as they are short ones. Nothing answers that."""
    words = question.split()[: min(rng.randint(2, 3), len(question.split()) // 2)]
    return " ".join(words) if all(len(word) <= 4 and word.isalpha() for word in words) else ""
