"""What to say about a token that the grammar doesn't allow, and how to carry on after it.

The tokens are mended and parsed again, so that one pass finds every mistake. A refused operator is swapped
for an allowed one. Any other faulty line gives way to an empty statement of the same shape, so its block is
still checked. The names on it are *excused*: it may have bound them, so none is called undefined.
"""

import keyword
from collections.abc import Set

from planlang.reporter import Code, Reporter, quoted
from planlang.syntax.lexer import Token
from planlang.syntax.refusals import BY_TOKEN, DECORATOR, MATCH, Refusal

_LAYOUT = ("NEWLINE", "INDENT", "DEDENT")
_OPERAND_STARTS = ("NAME", "NUMBER", "STRING", "F_START", "None", "True", "False", "lambda", "{")
_OPERAND_ENDS = ("NAME", "NUMBER", "STRING", "F_END", "None", "True", "False", ")", "]", "}")
_STAND_INS = {"for": "for _ in None :", "while": "for _ in None :", "def": "def _ ( ) :"}
_CHARACTER_HELP = {
    "`": "Send the plan alone, without Markdown fences or backticks.",
    "!": "Write `not x`. In an f-string, a conversion is `!r`, `!s` or `!a`.",
    "?": "Write `a if condition else b`.",
    "\\": "A backslash continues a line only as its last character. Use parentheses instead.",
}


class Recovery:
    def __init__(self, tokens: list[Token], reporter: Reporter) -> None:
        self.tokens = tokens
        self.reporter = reporter
        self.excused: set[str] = set()
        self._seen_try = False

    def mend(self, index: int, expected: Set[str]) -> None:
        """Reports the token at `index`, which may be one past the last, and mends the tokens there."""
        tokens = self.tokens
        if "INDENT" in expected:
            message = "This line ends with `:`, but no indented block follows."
            self.reporter.error(
                tokens[index - 2].start, "indentation", message, "Indent its body, or write `pass`."
            )
            tokens[index:index] = _made("INDENT pass NEWLINE DEDENT", tokens[index - 1].end)
            return
        token = tokens[index]
        if token.kind == "INDENT":
            message = "This line is indented, but no block starts before it."
            self.reporter.error(token.start, "indentation", message, "Line it up with the statement above.")
            tokens[index:index] = _made("if None : NEWLINE", token.start)
            return
        first = next((n + 1 for n in range(index - 1, -1, -1) if tokens[n].kind in _LAYOUT), 0)
        last = next(n for n in range(index, len(tokens)) if tokens[n].kind == "NEWLINE")
        line, place = tokens[first:last], index - first
        refusal = _refusal(line, place)
        if refusal is None:
            self.reporter.error(token.start, *_explain(token, line, place, expected))
        elif not (self._seen_try and token.kind in ("except", "finally")):
            where = line[0] if refusal is MATCH else token
            self.reporter.error(where.start, refusal.code, refusal.message, refusal.help)
        self._seen_try |= token.kind == "try"
        if refusal and refusal.read_as is not None and len(line) > 1 and refusal.read_as in {"", *expected}:
            if token.kind == ":=":
                self.excused.add(tokens[index - 1].text)
            tokens[index : index + 1] = _made(refusal.read_as, token.start)
        else:
            self._replace_line(first, last, place, whole=refusal is MATCH or token.kind == "class")

    def _replace_line(self, first: int, last: int, place: int, whole: bool) -> None:
        """With `whole`, its block goes too, since that only makes sense under this line."""
        tokens, head = self.tokens, self.tokens[first]
        has_block = last + 1 < len(tokens) and tokens[last + 1].kind == "INDENT"
        if has_block and whole:
            has_block, depth, last = False, 1, last + 1
            while depth:
                last += 1
                depth += (tokens[last].kind == "INDENT") - (tokens[last].kind == "DEDENT")
        self.excused.update(token.text for token in tokens[first:last] if token.kind == "NAME")
        header = "elif None :" if head.kind == "elif" and place else _STAND_INS.get(head.kind, "if None :")
        tokens[first : last + 1] = _made(f"{header} {'' if has_block else 'pass'} NEWLINE", head.start)


def _made(kinds: str, offset: int) -> list[Token]:
    return [Token("NAME" if kind == "_" else kind, kind, offset, offset) for kind in kinds.split()]


def _refusal(line: list[Token], place: int) -> Refusal | None:
    if line[0].text == "match" and line[-1].kind == ":":
        return MATCH
    if place == len(line) or _keyword_as_name(line, place):
        return None
    kind = line[place].kind
    if kind == "@" and place == 0:
        return DECORATOR
    if kind == "**" and (place == 0 or line[place - 1].kind not in _OPERAND_ENDS):
        return None
    if kind == "from" and place and line[place - 1].kind not in (":", ";"):
        return None
    return BY_TOKEN.get(kind)


def _keyword_as_name(line: list[Token], place: int) -> bool:
    """As in `class = 1`, `dict(from=a)` or `for pass in passes`."""
    if place >= len(line) or not keyword.iskeyword(line[place].kind):
        return False
    after = line[place + 1].kind if place + 1 < len(line) else ""
    return after == "=" or (place > 0 and line[place - 1].kind in ("for", "def", "."))


def _explain(token: Token, line: list[Token], place: int, expected: Set[str]) -> tuple[Code, str, str]:
    before = line[place - 1].kind if place else ""
    shown = quoted(token.text)
    if token.kind == "UNKNOWN":
        help = _CHARACTER_HELP.get(
            token.text, "Outside strings and comments, use ASCII quotes, spaces and signs."
        )
        return "bad-character", f"The character {shown} (U+{ord(token.text):04X}) can't stand here.", help
    if _keyword_as_name(line, place):
        return (
            "syntax",
            f"{shown} is a keyword, so it can't be a name.",
            "Choose another name, or use a string key.",
        )
    if sum((t.kind == "F_START") - (t.kind == "F_END") for t in line[:place]):
        help = "Put one whole expression between the braces. For a literal brace, write `{{` or `}}`."
        return "f-string", f"{shown} can't stand here inside an f-string's braces.", help
    if token.kind == "NEWLINE":
        if ":" in expected and line[0].kind in ("if", "elif", "else", "for", "def"):
            return "syntax", "This line needs a `:` at its end.", "Add the colon."
        return (
            "syntax",
            "This line ends too early.",
            "Finish it. To go on over several lines, use parentheses.",
        )
    return "syntax", f"{shown} can't stand here.", _advice(token.kind, before, line[:place], expected)


def _advice(kind: str, before: str, earlier: list[Token], expected: Set[str]) -> str:
    kinds = [token.kind for token in earlier]
    depth = sum((k in ("(", "[", "{")) - (k in (")", "]", "}")) for k in kinds)
    if kind in ("else", "elif") and not before:
        return "Line it up with its `if`, with no other statement between them."
    if (before, kind) == ("else", "if"):
        return "Write `elif`."
    if kind == before and kind in ("&", "|"):
        return "Write `and` or `or`."
    if kind == "//" and not before:
        return "A comment starts with `#`."
    if kind == "=":
        return (
            "Compare with `==`. A dict's entry is `key: value`, and only a plain name can label an argument."
        )
    if kind in (")", "]", "}") and depth <= 0:
        return "Remove it, or add the bracket that it should close."
    if depth > 0 and (kind == "for" or (kind == "," and "for" in kinds[1:] and "," not in expected)):
        return (
            "A comprehension is `[value for x in items if condition]`, with one value and no `*`. "
            "Put a tuple in parentheses, and a generator too unless it is the only argument."
        )
    if "else" in expected and kind not in _OPERAND_STARTS and "if" in kinds[1:]:
        return "Write `a if condition else b` in full. A comprehension's filter goes after its `for`."
    if kind in _OPERAND_STARTS and before in _OPERAND_ENDS:
        return "Add the comma or operator that is missing before it. Text belongs in quotes or after `#`."
    if kind == "lambda":
        return "Put the lambda in parentheses."
    wanted = [f"`{sign}`" for sign in ("in", ":", ",", "(") if sign in expected]
    if "NAME" in expected or not wanted:
        return "Write a name or a value before it, or remove it."
    return f"Remove it, or add what is missing before it, such as {wanted[0]}."
