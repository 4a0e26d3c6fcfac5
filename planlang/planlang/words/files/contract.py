"""What the interpreter keeps to, and the cost rules rest on."""

LENSES = ("boundaries", "logic", "state")
FINDINGS_PER_SKEPTIC = 8
FINDINGS_PER_WRITER = 200
CODE_BYTES_PER_FINDING = 6000
CHECKED_FIELD_BYTES = {"file": 300, "function": 200, "claim": 1000, "failing_call": 400, "expected": 300}
EVIDENCE_BYTES = 1200
RANKED_LINE_BYTES = 600
# The interpreter's own words and schema, in any of these prompts, stay below this.
FRAME_BYTES = 5000
# Likewise its words around each finding that a skeptic is shown.
FINDING_FRAME_BYTES = 200

_TEXT = {"type": ["string", "null"]}
FINDINGS_SCHEMA = {
    "type": "object",
    "properties": {
        "findings": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {
                    "file": {"type": "string"},
                    "line": {"type": "integer", "minimum": 1},
                    "function": _TEXT,
                    "claim": {"type": "string", "minLength": 1},
                    "failing_call": _TEXT,
                    "expected": _TEXT,
                    "confidence": {"type": "number", "minimum": 0, "maximum": 1},
                },
                "required": ["file", "line", "claim"],
            },
        }
    },
    "required": ["findings"],
}
VERDICTS_SCHEMA = {
    "type": "object",
    "properties": {
        "verdicts": {
            "type": "array",
            "items": {
                "type": "object",
                # The reason comes first, so that a model argues before it decides.
                "properties": {
                    "report": {"type": "integer", "minimum": 1},
                    "reason": {"type": "string"},
                    "real": {"type": "boolean"},
                },
                "required": ["report", "reason", "real"],
            },
        }
    },
    "required": ["verdicts"],
}
SCHEMAS = {"findings": FINDINGS_SCHEMA, "verdicts": VERDICTS_SCHEMA}
