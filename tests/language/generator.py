"""Random plans, well-formed or damaged. Written from Python's syntax, not from our grammar."""

import re

_RULES = {
    "name": ["a", "b", "_", "größe", "match", "\ufb01le"],
    "atom": ["<name>"] * 6
    + "0 00 7 1_000 0xFf 0b1_0 0o17 1. .5 1e-3 1.5E+3 0_1.0 0xe+1 None True () [] {}".split()  # noqa: SIM905
    + ["'é'", r'"a\n\x41\u00e9\N{BULLET}\7\d"', r"r'\''", "'''a\n'b'''", "u'a' 'b'", "'a\\\nb'", "a.get(b)"],
    "inner": ["<name>", "a['k']", "a >= b", " a, b ", "(lambda: 1)()", "a if b else _", " {1: 2} ", "f'{a}'"],
    "field": [
        "{<inner>}",
        "{<inner>!r}",
        "{<inner> = }",
        "{<inner>=:>5}",
        "{<inner>!s:{a}.{b}f}",
        "{a:}",
        "{a != b}",
    ],
    "text": ["", "é ", "{{", "}}", "\\n", "\\\\", "#'", ":!="],
    "e": ["<atom>"] * 22
    + [
        'f"<text><field><text>"',
        '(rf"<field><text>" "x" F"""<text>\n<field>""")',
        "(<e>)",
        "(<e> if <e> else <e>)",
        "(<e> + <e> * -<e> // <e> - <e> % <e> / +<e>)",
        "(<e> | <e> & <e> ^ <e>)",
        "(not <e> or <e> and <e> and not <e>)",
        "(<e> < <e> >= <e> not in <e> is not <e> == <e>)",
        "(lambda <parameters>: <e>)",
        "a(<e>, *<e>, k=<e>, *b, **<e>,)",
        "a(<e> for <target> in <e>)",
        "[<e>, *<e>,  # note\n  <e>,\n]",
        "(<e>,)",
        "{<e>: <e>, **<e>}",
        "{<e>, *<e>}",
        "[<e> for <target> in <e> if <e> if <e> for b in <e>]",
        "{<e>: <e> for <target> in <e>}",
        "{<e> for <target> in <e>}",
        "(<e>)[<e>]",
        "a[<e>:, ::<e>][:<e>:][<e>,]",
    ],
    "parameters": ["", "a", "a, b=<e>,", "*a, **b", "a, /, b=1, *, match, _=2", "a=a, *b, _"],
    "target": ["<name>", "<name>", "a[<e>]", "a, *b", "(a, [b, _]),", "(a)", "[]"],
    "simple": [
        "<target> = <e>",
        "<target> = <target> = <e>, *<e>",
        "a[<e>] += <e>",
        "a |= <e>,",
        "a: tuple[int, ...] = <e>",
        "a[0]: int",
        "<e>",
        "pass; b = \\\n <e>;",
    ],
    "block": [
        " <simple>\n",
        "\n<INDENT><statement><DEDENT>",
        "  # why\n\n<INDENT><statement><statement><DEDENT>",
    ],
    "statement": ["<simple>\n"] * 6
    + [
        "if <e>:<block>",
        "if <e>:<block>elif <e>:<block>else:<block>",
        "for <target> in <e>, <e>:<block>else:<block>",
        "for <target> in <e>:\n<INDENT>if a: break\ncontinue\n<DEDENT>",
        "def f(<parameters>):<block>",
        "def g(a: int, *b: str, _: list = <e>) -> None: return <e>, *<e>\n",
    ],
}
_NOISE = [
    *"()[]{},:;.=*/-@!#'\"\\ \t\n\r\f\0_0ejf$é\u00a0\u201c\ufeff\ud800",
    *["**", ":=", "...", "'''", 'f"', "\\\n", "\n  ", "\\N{", "\\x", "!r", "->", "<<", "~"],
    *(
        f" {word} "
        for word in ("if", "else", "for", "in", "not", "lambda", "def", "return", "break", "while")
    ),
    *(f"\n{word} " for word in ("try:", "except", "class", "match", "async", "import", "elif", "else:", "@")),
]


def well_formed(random):
    text = "a = b = _ = größe = match = file = result = 1\n" + _expand("<statement><statement>", random, 0)
    step = random.choice(["    ", "\t", " "])
    margin, out = "", ""
    for piece in re.split(r"(<INDENT>|<DEDENT>|(?<=\n))", text):
        if piece in ("<INDENT>", "<DEDENT>"):
            margin = margin + step if piece == "<INDENT>" else margin.removesuffix(step)
        elif piece:
            out += margin + piece
    return out


def damaged(text, random):
    for _ in range(random.choice([1, 1, 1, 2, 5])):
        at = random.randrange(len(text) + 1)
        text = (
            text[:at] + random.choice(["", random.choice(_NOISE)]) + text[at + random.choice([0, 1, 1, 4]) :]
        )
    return text


def _expand(template, random, depth):
    def choose(match):
        rule = match[1]
        if depth > 4:
            rule = {"e": "atom", "statement": "last"}.get(rule, rule)
        return _expand("<simple>\n" if rule == "last" else random.choice(_RULES[rule]), random, depth + 1)

    return re.sub(r"<([a-z]+)>", choose, template)
