"""What `--set` may change."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ValidationError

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
