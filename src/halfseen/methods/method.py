"""What a method tells the rest of halfseen. Nothing outside a method asks which one it is."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from halfseen.core.errors import InputError
from halfseen.core.lists import listed
from halfseen.core.streams import StreamSpec
from halfseen.methods.settings import Settings
from halfseen.nn.inputs import InputSpec

Network = TypeVar("Network")


@dataclass(frozen=True)
class Method(Generic[Network]):
    build: Callable[[InputSpec, Any], Network]
    settings_type: type[Settings]
    modalities: tuple[tuple[str, ...], ...] = ()  # the combinations it can take, best first; if empty, any
    kinds: tuple[str, ...] = ("embedding", "grid", "signal", "pose")  # of stream that it has an encoder for
    holds_out: bool = True

    def choose(
        self, streams: str | Sequence[str] | None, settings: Mapping[str, object], given: Collection[StreamSpec]
    ) -> tuple[tuple[str, ...], Any]:
        """The modalities and settings to use, from the `streams` and `settings` asked for and the streams `given`."""
        words = None if streams is None else [word.lower() for word in listed(streams)]
        words, settings = self.settings_type.read_streams(words, settings)
        usable = tuple(dict.fromkeys(spec.modality for spec in given if spec.kind in self.kinds))
        chosen = self._best(usable) if words is None else self._named(words, usable)
        return chosen, self.settings_type.chosen(settings)

    def _best(self, usable: tuple[str, ...]) -> tuple[str, ...]:
        if not self.modalities:
            return usable or ("rgb",)
        return next((option for option in self.modalities if set(option) <= set(usable)), self.modalities[0])

    def _named(self, words: list[str], usable: tuple[str, ...]) -> tuple[str, ...]:
        known = tuple(dict.fromkeys(("rgb", "pose", *("depth",) * ("descriptor" in self.kinds), *usable)))
        options = self.modalities or (tuple(word for word in known if word in words),)
        for option in options:
            if option and set(option) == set(words):
                return option
        choices = " or ".join(map(",".join, self.modalities)) or f"some of {','.join(known)}"
        raise InputError(f"this method cannot use the streams {','.join(words)!r}; it takes {choices}")
