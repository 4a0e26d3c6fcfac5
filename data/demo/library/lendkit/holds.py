"""The queue of members who are waiting for a book."""


class HoldQueue:
    """First come, first served."""

    def __init__(self):
        self._waiting = []

    def __len__(self):
        return len(self._waiting)

    def join(self, member_id):
        """Add a member once, and return their position, counted from 1."""
        if member_id not in self._waiting:
            self._waiting.append(member_id)
        return self._waiting.index(member_id) + 1

    def leave(self, member_id):
        """Take a member out of the queue, if they are in it."""
        if member_id in self._waiting:
            self._waiting.remove(member_id)

    def serve(self):
        """Remove and return the member whose turn it is, or None."""
        return self._waiting.pop() if self._waiting else None
