"""Makes up a value that fits a JSON Schema, and is the same for the same seed."""

import hashlib


def fitting(schema, seed):
    number = int(hashlib.sha256(seed.encode()).hexdigest()[:8], 16)
    if "enum" in schema:
        return schema["enum"][number % len(schema["enum"])]
    kind = schema.get("type", "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {name: fitting(part, seed + name) for name, part in schema.get("properties", {}).items()}
        case "array":
            count = max(schema.get("minItems", 0), min(schema.get("maxItems", 2), 2))
            return [fitting(schema.get("items", {}), f"{seed} {n}") for n in range(count)]
        case "integer" | "number":
            least = schema.get("minimum", 0)
            return least + number % (int(schema.get("maximum", least + 9) - least) + 1)
        case "boolean":
            return number % 2 == 0
    return f"word {number % 6}"
