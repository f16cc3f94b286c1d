"""What `--hold-out` names: subjects and groups."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from radiopose.core.errors import RadioposeError, listed

KEYS = ("subject", "group")


class Named(Protocol):
    @property
    def subject(self) -> str | None: ...
    @property
    def group(self) -> str | None: ...


def is_held_out(take: Named, names: Iterable[str]) -> bool:
    return not {f"{key}={getattr(take, key)}" for key in KEYS}.isdisjoint(names)


def hold_out_names(takes: Sequence[Named], hold_out: str | Iterable[str]) -> list[str]:
    """`p3`, `subject=p3` and `group=day2,day3`, each as `key=name`."""
    known = {key: sorted({name for take in takes if (name := getattr(take, key))}) for key in KEYS}
    names = []
    for text in [hold_out] if isinstance(hold_out, str) else hold_out:
        keys: Sequence[str] = KEYS
        for word in filter(None, map(str.strip, str(text).split(","))):
            key, equals, name = map(str.strip, word.partition("="))
            if equals and key.lower() in KEYS:
                keys, word = [key.lower()], name
            names.append(_match(word, keys, known))
    return list(dict.fromkeys(names))


def _match(word: str, keys: Sequence[str], known: dict[str, list[str]]) -> str:
    exact = [f"{key}={word}" for key in keys if word in known[key]]
    # `subject3` is what MARS calls the folder of subject 3.
    found = exact or [
        f"{key}={name}"
        for key in keys
        for name in known[key]
        if word.casefold() in (name.casefold(), key + name.casefold())
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise RadioposeError(f"--hold-out {word} could mean {' or '.join(found)}. Write the one you mean.")
    raise RadioposeError(
        f"--hold-out: no {' or '.join(keys)} is called {word!r}. "
        f"Subjects: {listed(known['subject'], 40)}. Groups: {listed(known['group'], 40)}."
    )
