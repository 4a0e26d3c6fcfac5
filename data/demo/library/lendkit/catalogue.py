"""The books that the library owns."""

from dataclasses import dataclass

from lendkit.isbn import is_valid_13, normalise

ARTICLES = ("the ", "a ", "an ")


@dataclass(frozen=True)
class Book:
    isbn: str
    title: str
    author: str


def filing_title(title):
    """Titles are filed in lower case, without a leading article."""
    lowered = title.lower()
    for article in ARTICLES:
        if lowered.startswith(article):
            return lowered[len(article) :]
    return lowered


class Catalogue:
    def __init__(self):
        self._books = {}

    def add(self, book):
        """Add a book, or replace the one with its ISBN."""
        if not is_valid_13(book.isbn):
            raise ValueError(f"not an ISBN-13: {book.isbn}")
        self._books[normalise(book.isbn)] = book

    def find(self, isbn):
        """The book, or None."""
        return self._books.get(normalise(isbn))

    def search(self, query):
        """The books that have every word of the query in their title or author, in filing order."""
        words = query.lower().split()
        hits = [
            book
            for book in self._books.values()
            if all(word in f"{book.title} {book.author}".lower() for word in words)
        ]
        return sorted(hits, key=lambda book: filing_title(book.title))
