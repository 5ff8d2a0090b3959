"""sumy, with regular expressions in place of NLTK's slower tokenizers and their download.

Run as a module, this is sumy's own command. It imports nothing of extsum.
"""

import re
import sys

import sumy.__main__ as command

METHODS = ("luhn", "sum-basic", "text-rank", "lex-rank")  # its quickest


class Tokenizer:
    def __init__(self, language):
        self.language = language

    to_sentences = staticmethod(re.compile(r"(?<=[.!?])\s+").split)
    to_words = staticmethod(re.compile(r"[^\W\d_]+").findall)


def summarizer(method):
    stemmer = command.Stemmer("english")
    summarize = command.AVAILABLE_METHODS[method](stemmer)
    summarize.stop_words = command.get_stop_words("english")
    tokenizer = Tokenizer("english")
    return lambda text: summarize(command.PlaintextParser(text, tokenizer).document, 3)


if __name__ == "__main__":
    command.Tokenizer = Tokenizer
    method, *paths = sys.argv[1:]
    for path in paths:  # its command takes one file, and is spared a start for each
        command.main([method, "--length=3", "--format=plaintext", f"--file={path}"])
