"""Parts a docstring into the tool's description and those of its parameters, in Google's, NumPy's or Sphinx's style."""

import re

_BODY = r"(?:\n+[ \t]+\S.*)"
GOOGLE = re.compile(rf"^(?:Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments):[ \t]*({_BODY}+)", re.M)
NUMPY = re.compile(
    rf"^(?:Other )?Parameters\n-{{3,}}((?:\n+\w+(?:, *\w+)*(?: *:.*)?(?=\n[ \t]|\n+\w|\Z){_BODY}*)+)", re.M
)
SPHINX = re.compile(rf"^:(param|type) +(?:[^:\n]+ )?(\w+):(.*{_BODY}*)\n?", re.M)


def parse(docstring: str) -> tuple[str, dict[str, str]]:
    """Takes a docstring as `inspect.getdoc` gives it."""
    parameters: dict[str, str] = {}

    def google(section: re.Match[str]) -> str:
        body = section[1].lstrip("\n")
        indent = body[: len(body) - len(body.lstrip())]
        _, *entries = re.split(rf"^{indent}(\w+) *(?:\(.*?\))? *:", body, flags=re.M)
        parameters.update(zip(entries[::2], entries[1::2], strict=True))
        return "" if entries else section[0]

    def numpy(section: re.Match[str]) -> str:
        _, *entries = re.split(r"^(\w+(?:, *\w+)*).*", section[1], flags=re.M)
        for names, text in zip(entries[::2], entries[1::2], strict=True):
            parameters.update(dict.fromkeys(re.findall(r"\w+", names), text))
        return ""

    def sphinx(field: re.Match[str]) -> str:
        if field[1] == "param":
            parameters[field[2]] = field[3]
        return ""

    rest = SPHINX.sub(sphinx, NUMPY.sub(numpy, GOOGLE.sub(google, docstring)))
    description = re.sub(r"\n{3,}", "\n\n", rest).strip()
    return description, {name: " ".join(text.split()) for name, text in parameters.items()}
