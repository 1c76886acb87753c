"""What `--set` may change."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from halfseen.core.errors import InputError


class Settings(BaseModel, extra="forbid", allow_inf_nan=False):
    @classmethod
    def chosen(cls, values: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            known = ", ".join(cls.model_fields)
            faults = [f"{fault['loc'][0]}={fault['input']}: {fault['msg'].lower()}" for fault in error.errors()]
            raise InputError(*(f"the setting {fault}; this method has {known}" for fault in faults)) from error

    @classmethod
    def read_streams(
        cls, words: list[str] | None, values: Mapping[str, object]
    ) -> tuple[list[str] | None, Mapping[str, object]]:
        """The `words` of --streams and the settings' `values`, for a method that takes some of one as the other."""
        return words, values


class DetectorSettings(Settings):
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(ge=0)
    occluded_copies: int = Field(0, ge=0, le=20)  # of each training video, at most
    freeze: bool = False  # leave the weights that --init supplies as they are
