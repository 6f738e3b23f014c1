"""Solutions to lesson 10."""


def cut_into_lines(text):
    lines = text.replace("\r\n", "\n").split("\n")
    if lines[-1] == "":  # nothing follows the last line end
        lines.pop()
    return lines


def drop_empty_pairs(sources, targets):
    kept = [(s, t) for s, t in zip(sources, targets, strict=True) if s.strip() and t.strip()]
    return [s for s, _ in kept], [t for _, t in kept]


def leaked_rows(train, test):
    def form(text):
        return " ".join(text.lower().split())

    seen = {form(text) for text in train}
    return [number for number, text in enumerate(test) if form(text) in seen]
