"""The rules of a small lending library."""

from lendkit.catalogue import Book, Catalogue
from lendkit.holds import HoldQueue
from lendkit.loans import Loan
from lendkit.members import Member

__all__ = ["Book", "Catalogue", "HoldQueue", "Loan", "Member"]
